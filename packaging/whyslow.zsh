#compdef whyslow
# The options come from --help, so they are always those of the installed version.

local -a subcommands choices command
subcommands=(record report view annotate compare sweep export import merge pause resume stop doctor)
(( CURRENT > 2 && ${subcommands[(Ie)$words[2]]} )) && command=($words[2])

local separator=${words[(ie)--]}
if (( separator < CURRENT )); then
    shift $separator words
    (( CURRENT -= separator ))
    _normal
elif [[ $words[CURRENT-1] == --engine ]]; then
    compadd auto perf timer pause
elif [[ $words[CURRENT-1] == --format ]]; then
    compadd folded pprof firefox trace callgrind gprof csv sqlite
elif [[ $PREFIX == -* ]]; then
    choices=(--help ${(f)"$($words[1] $command --help | grep '^  -' | cut -c-28 | grep -o -- '--[a-z][a-z-]*')"})
    compadd -a choices
elif (( CURRENT == 2 )); then
    compadd -a subcommands
    _command_names -e
else
    _files
fi
