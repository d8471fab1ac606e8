# shellcheck shell=bash
# Completes vagus in bash. It asks vagus for its commands and options, so they cannot go stale.

# _vagus_listed COMMAND...: the first column of a listing, from the cluster that the line names.
_vagus_listed() {
    local dir=() i

    for ((i = 2; i < COMP_CWORD - 1; i++)); do
        if [ "${COMP_WORDS[i]}" = --dir ]; then
            [ "${COMP_WORDS[i + 1]}" != = ] || ((i++))
            dir=(--dir "${COMP_WORDS[i + 1]/#\~/$HOME}")
        fi
    done
    VAGUS_TIMEOUT=2 vagus "$@" "${dir[@]}" 2>/dev/null | awk 'NR > 1 { print $1 }'
}

# Prints nothing where a file's name is due.
_vagus_candidates() {
    local word=$1 previous=$2

    case $previous in
    --policy) printf '%s\n' adaptive wrr pull static ;;
    --mpi) printf '%s\n' openmpi mpich ;;
    --node | --nodes | --exclude) _vagus_listed nodes ;;
    --after | --after-any | --after-failure | --after-each | --job) _vagus_listed jobs --mine ;;
    --before) _vagus_listed jobs --all --limit 20 ;;
    --by) printf '%s\n' user name node ;;
    --begin) printf '%s\n' now tomorrow noon midnight ;;
    --notify-on) printf '%s\n' begin end fail all none ;;
    --since | --until) printf '%s\n' today yesterday now ;;
    --state) printf '%s\n' waiting running "done" failed cancelled unrunnable ;;
    --user | --monitor-user) compgen -u ;;
    -s | --signal)
        if [ "${COMP_WORDS[1]}" = kill ]; then
            compgen -A signal | sed -n 's/^SIG//p'
        else
            printf '%s@60\n' HUP INT TERM USR1 USR2
        fi
        ;;
    --dir | --joblog) ;;
    *)
        case $COMP_CWORD:${COMP_WORDS[1]}:$word in
        1:* | 2:help:*) vagus --help | awk '/^  [a-z]/ { print $1 }' ;;
        *:*:-*) vagus "${COMP_WORDS[1]}" --list-options 2>/dev/null | cut -d: -f1 ;;
        *:cancel:* | *:hold:* | *:release:* | *:modify:* | *:wait:* | *:ps:*) _vagus_listed jobs --mine ;;
        *:attach:* | *:jobs:* | *:logs:* | *:why:* | *:retry:*) _vagus_listed jobs --mine --all --limit 20 ;;
        *:kill:*) _vagus_listed ps --user "$(id -un)" ;;
        *:limit:*)
            if [[ $previous =~ ^--(slots|jobs|output|time)$ ]]; then
                printf '%s\n' none default
            else
                compgen -u
            fi
            ;;
        *:drain:* | *:nodes:* | *:resume:* | *:key:* | *:remove:*) _vagus_listed nodes ;;
        esac
        ;;
    esac
}

_vagus() {
    local word=$2 previous=$3 candidate

    # bash splits --policy=wrr into three words.
    [ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    COMPREPLY=()
    while read -r candidate; do
        [[ $candidate != "$word"* ]] || COMPREPLY+=("$candidate")
    done < <(_vagus_candidates "$word" "$previous")
}

complete -o default -F _vagus vagus
