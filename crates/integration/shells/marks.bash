# Written by ttypool. It marks each prompt and command with OSC 133, and the directory with OSC 7.
# It adds to the user's own prompt and hooks, and is read after their start-up files.

# There can be no marks if one of these is read-only, or if PS0 is not expanded.
(builtin unset PROMPT_COMMAND PS0 PS1 PS2) 2>&- && builtin shopt -q promptvars || return
_ttypool_start_mark="C;aid=ttypool-$$"

# This runs before the user's PROMPT_COMMAND, so that what that prints is no command's output.
_ttypool_finish() {
    local status=$?
    # If the user has put something before this function, the status is no longer the command's.
    if [[ $PROMPT_COMMAND == _ttypool_finish* ]]; then
        builtin printf '\e]133;D;%s;aid=ttypool-%s\a' "$status" $$
        _ttypool_has_finished=1
    fi
    return "$status"
}

# PS0 is exported for the sake of a later bash, which lacks the functions that the user's part of it
# may call. So that part moves to a variable which is not exported, and which our part prints first.
_ttypool_mark_start() {
    [[ ${PS0-} != "$_ttypool_start" ]] || return 0
    local added=${PS0-}
    added=${added//"$_ttypool_start"/}
    if [[ ${PS0-} != *"$_ttypool_start"* ]]; then
        _ttypool_ps0=$added
    elif [[ ${_ttypool_ps0-} != *"$added"* ]]; then
        _ttypool_ps0=${PS0//"$_ttypool_start"/"${_ttypool_ps0-}"}
    fi
    # It is printed inside our OSC, so it ends that and begins it again. Printing it must never
    # lead back to itself, whatever was done to PS0.
    _ttypool_shown=${_ttypool_ps0:+'\a'${_ttypool_ps0//_ttypool_shown/_ttypool_unset}'\e]133;'}
    builtin export "PS0=$_ttypool_start"
}

# This runs last, since tools such as starship set PS1 anew for each prompt.
_ttypool_prompt() {
    local status=${1-$?}
    if [[ -z ${_ttypool_has_finished-} ]]; then
        builtin printf '\e]133;D;%s;aid=ttypool-%s\a' "$status" $$
    fi
    _ttypool_has_finished=
    _ttypool_stay_first

    local input='\[\e]133;B\a\]' continuation='\[\e]133;P;k=s\a\]'
    [[ ${PS1-} == *"$input" ]] || PS1=${PS1//"$input"/}$input
    [[ ${PS2-} == *"$input" ]] || PS2=$continuation${PS2-}$input
    _ttypool_mark_start

    local directory=${PWD//\%/%25} code
    while [[ $directory =~ [[:cntrl:]] ]]; do
        builtin printf -v code '%%%02X' "'${BASH_REMATCH[0]}"
        directory=${directory//"${BASH_REMATCH[0]}"/$code}
    done
    builtin printf '\e]7;file://%s%s\a\e]133;A;aid=ttypool-%s\a' "${HOSTNAME-}" "$directory" $$

    # bash-preexec takes the first command after this function of its own for the user's.
    if [[ -n ${bash_preexec_imported-}${__bp_imported-} ]]; then __bp_interactive_mode; fi
    return "$status"
}

if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
    # Each element gets the command's own $? and PIPESTATUS. The user's first one moves to second
    # place, and an assignment to PROMPT_COMMAND follows it there.
    _ttypool_stay_first() {
        local first=${PROMPT_COMMAND-}
        if [[ $first == _ttypool_finish ]]; then
            return
        elif [[ -z ${_ttypool_has_moved-} ]]; then
            PROMPT_COMMAND[0]=$first
            PROMPT_COMMAND=(_ttypool_finish "${PROMPT_COMMAND[@]}")
            _ttypool_has_moved=1
        else
            PROMPT_COMMAND[1]=${first//_ttypool_finish/"${PROMPT_COMMAND[1]:-:}"}
            PROMPT_COMMAND[0]=_ttypool_finish
        fi
    }
    # The index is the one in the exported PS0, which then adds nothing.
    PROMPT_COMMAND[133]=_ttypool_prompt
else
    _ttypool_stay_first() { :; }
    PROMPT_COMMAND=$'_ttypool_finish\n'${PROMPT_COMMAND:-:}$'\n_ttypool_prompt'
fi
