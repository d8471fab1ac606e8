#compdef vagus
# Completes vagus in zsh. It asks vagus for its commands and options, so they cannot go stale.

local -a items dir
local previous=$words[CURRENT-1] position=$words[(I)--dir]

(( position && position < CURRENT - 1 )) && dir=(--dir ${(Q)~words[position+1]})

_vagus_listed() {
    compadd -- ${(f)"$(VAGUS_TIMEOUT=2 vagus $@ $dir 2>/dev/null | awk 'NR > 1 { print $1 }')"}
}

[[ $PREFIX == --*=* ]] && previous=${PREFIX%%=*} && compset -P 1 '*='

case $previous in
--policy) compadd adaptive wrr pull static ;;
--mpi) compadd openmpi mpich ;;
--node | --nodes | --exclude) compset -P '*,'; _vagus_listed nodes ;;
--after | --after-any | --after-failure | --after-each | --job) _vagus_listed jobs --mine ;;
--before) _vagus_listed jobs --all --limit 20 ;;
--by) compset -P '*,'; compadd user name node ;;
--begin) compadd now tomorrow noon midnight ;;
--notify-on) compset -P '*,'; compadd begin end fail all none ;;
--since | --until) compadd today yesterday now ;;
--state) compadd waiting running done failed cancelled unrunnable ;;
--user | --monitor-user) _users ;;
-s | --signal)
    if [[ $words[2] == kill ]]; then _signals; else compadd {HUP,INT,TERM,USR1,USR2}@60; fi
    ;;
--dir | --joblog) _files ;;
*)
    case $CURRENT:$words[2]:$PREFIX in
    2:* | 3:help:*)
        items=(${(f)"$(vagus --help | sed -nE 's/^  ([a-z-]+) +/\1:/p')"})
        _describe command items
        ;;
    *:*:-*)
        items=(${(f)"$(vagus $words[2] --list-options 2>/dev/null)"})
        _describe -o option items
        ;;
    *:cancel:* | *:hold:* | *:release:* | *:modify:* | *:wait:* | *:ps:*) _vagus_listed jobs --mine ;;
    *:attach:* | *:jobs:* | *:logs:* | *:why:* | *:retry:*) _vagus_listed jobs --mine --all --limit 20 ;;
    *:kill:*) _vagus_listed ps --user $USERNAME ;;
    *:limit:*)
        if [[ $previous == --(slots|jobs|output|time) ]]; then
            compadd none default
        else
            _users
        fi
        ;;
    *:drain:* | *:nodes:* | *:resume:* | *:key:* | *:remove:*) _vagus_listed nodes ;;
    *) _files ;;
    esac
    ;;
esac
