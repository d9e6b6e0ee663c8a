# Written by ttypool. It marks each prompt and command with OSC 133, and the directory with OSC 7.

set -g _ttypool_data (builtin realpath (status dirname)/../..)

function _ttypool_restore_data_dirs
    string match -q -- "$_ttypool_data:*" "$XDG_DATA_DIRS"; or return
    if set -q TTYPOOL_DATA_DIRS
        set -gx XDG_DATA_DIRS $TTYPOOL_DATA_DIRS
        set -e TTYPOOL_DATA_DIRS
    else
        set -e XDG_DATA_DIRS
    end
end
_ttypool_restore_data_dirs

function _ttypool_start --on-event fish_preexec
    set -g _ttypool_generation $status_generation
    set -l line (string sub -l 17000 -- "$argv[1]" | string collect)
    printf '\e]133;C;aid=ttypool-%s;cmdline_url=%s\a' $fish_pid (string escape --style=url -- "$line")
    # A fish that this line starts finds this file among the vendors' own.
    if string match -qr '^\s*(exec\s+)?((\S*/)?fish|\$SHELL)(\s|$)' -- "$line"
        set -l others /usr/local/share:/usr/share
        if set -q XDG_DATA_DIRS
            set others "$XDG_DATA_DIRS"
            set -gx TTYPOOL_DATA_DIRS $others
        end
        set -gx XDG_DATA_DIRS "$_ttypool_data:$others"
    end
end

function _ttypool_finish --on-event fish_postexec
    set -l code $status
    # A comment, `set` or a job in the background leaves the status of the command before it.
    test "$status_generation" = "$_ttypool_generation"; and set code 0
    printf '\e]133;D;%s;aid=ttypool-%s\a' $code $fish_pid
    _ttypool_restore_data_dirs
end

function _ttypool_prompt --on-event fish_prompt
    printf '\e]7;file://%s%s\a' $hostname (string escape --style=url -- $PWD)
    printf '\e]133;A;aid=ttypool-%s\a' $fish_pid
    # Only once: a tool that wraps the prompt later keeps a copy of ours, and would call itself.
    if not functions -q _ttypool_own_prompt; and functions -q fish_prompt
        functions -c fish_prompt _ttypool_own_prompt
        function fish_prompt
            printf '%s\e]133;B\a' (_ttypool_own_prompt | string collect)
        end
    end
end
