# Written by ttypool. It marks each prompt and command with OSC 133, and the directory with OSC 7.
# It is read at the first prompt, after the user's start-up files, and leaves their prompt alone.

_ttypool_encode() {
    emulate -L zsh -o extended_glob
    REPLY=${1//(#m)[%;[:cntrl:]]/%${(l:2::0:)$(([##16]#MATCH))}}
}

_ttypool_start() {
    emulate -L zsh
    local REPLY MATCH MBEGIN MEND
    # With history off, zsh gives the line only as it will run it.
    _ttypool_encode "${${1:-$3}[1,17000]}"
    builtin print -rn -- $'\e]133;C;aid=ttypool-'$$';cmdline_url='$REPLY$'\a' >$TTY
    # zsh draws its sign for a missing newline before any hook runs, and that is no output.
    PROMPT_EOL_MARK=$_ttypool_eol${${PROMPT_EOL_MARK-%B%S%#%s%b}#"$_ttypool_eol"}
    # A zsh that this line starts gets marks too.
    if [[ ${${${(z)1}:#exec}[1]:t} == (zsh|\$SHELL|\"\$SHELL\") && -n $_ttypool_zdotdir ]]; then
        [[ ! -v ZDOTDIR ]] || export TTYPOOL_ZDOTDIR=$ZDOTDIR
        export ZDOTDIR=$_ttypool_zdotdir
    fi
}

_ttypool_finish() {
    local code=$?
    emulate -L zsh
    builtin print -rn -- $'\e]133;D;'$code';aid=ttypool-'$$$'\a' >$TTY
    [[ ! -v PROMPT_EOL_MARK ]] || PROMPT_EOL_MARK=${PROMPT_EOL_MARK#"$_ttypool_eol"}
    [[ $ZDOTDIR != "$_ttypool_zdotdir" ]] || _ttypool_restore_zdotdir
    _ttypool_prompt
}

_ttypool_prompt() {
    emulate -L zsh
    local REPLY MATCH MBEGIN MEND
    _ttypool_encode "$PWD"
    builtin print -rn -- $'\e]7;file://'$HOST$REPLY$'\a\e]133;A;aid=ttypool-'$$$'\a' >$TTY
    # What the user's own hooks print is then no command's output.
    precmd_functions=(_ttypool_finish ${precmd_functions:#_ttypool_finish})
    preexec_functions=(${preexec_functions:#_ttypool_start} _ttypool_start)
}

_ttypool_input() {
    emulate -L zsh
    [[ $CONTEXT != start ]] || builtin print -rn -- $'\e]133;B\a' >$TTY
}

typeset -g _ttypool_eol=$'%{\e]133;D;%?;aid=ttypool-'$$$'\a%}'
if [[ -o zle ]] && builtin zmodload zsh/zle; then
    builtin autoload -Uz add-zle-hook-widget
    add-zle-hook-widget line-init _ttypool_input
fi
_ttypool_prompt
