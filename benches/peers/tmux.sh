#!/bin/bash
# The jobs as a tmux script does them, on a server of its own.
#   see COLS ROWS TEXT CMD...    launch, wait for the text, tear down
#   keys COLS ROWS COUNT CMD...  page down and read the screen, COUNT times; print the seconds
#                                and then each screen, separated by form feeds
set -eu
job=$1 cols=$2 rows=$3 argument=$4
shift 4

t() { tmux -L "bench-$$" -f /dev/null "$@"; }
trap 't kill-server' EXIT
t new-session -d -x "$cols" -y "$rows" "$@"

# Polls until two successive captures are equal, and differ from $screen.
read_stable_screen() {
    local old=$screen previous
    until previous=$screen; screen=$(t capture-pane -p); [[ $screen == "$previous" && $screen != "$old" ]]; do :; done
}

if [[ $job == see ]]; then
    until [[ $(t capture-pane -p) == *"$argument"* ]]; do sleep 0.005; done
else
    screen= screens=
    read_stable_screen
    start=${EPOCHREALTIME/./}
    for ((n = 0; n < argument; n++)); do
        t send-keys C-f
        read_stable_screen
        screens+=$'\f'$screen
    done
    echo "$((${EPOCHREALTIME/./} - start))e-6$screens"
fi
