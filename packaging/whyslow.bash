# Completion for bash. The options come from --help, so they are always those of the installed version.
# shellcheck shell=bash

_whyslow() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command='' choices='' at
    local commands='record report view annotate compare sweep export import merge pause resume stop doctor'
    [[ $COMP_CWORD -gt 1 && " $commands " == *" ${COMP_WORDS[1]} "* ]] && command=${COMP_WORDS[1]}
    for ((at = 1; at < COMP_CWORD; at++)); do
        if [[ ${COMP_WORDS[at]} == -- ]]; then # the rest is the program's
            ((at + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return 0
        fi
    done
    case $before in
    --engine) choices='auto perf timer pause' ;;
    --format) choices='folded pprof firefox trace callgrind gprof csv sqlite' ;;
    *)
        if [[ $word == -* ]]; then
            choices="--help $("$1" ${command:+"$command"} --help | grep '^  -' | cut -c-28 | grep -o -- '--[a-z][a-z-]*')"
        elif ((COMP_CWORD == 1)) && [[ $word != */* ]]; then
            choices=$commands
            [[ $word ]] && choices+=" $(compgen -c -- "$word")"
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}

complete -o default -o bashdefault -F _whyslow whyslow
