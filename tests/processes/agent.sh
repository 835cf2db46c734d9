#!/bin/sh
# The least of an agent. A prompt names one of the functions below, and `$STAGE` is the test's folder.
# shellcheck disable=SC2317,SC2329 # the functions are called by name

own_session() {
  if command -v setsid >/dev/null; then exec setsid "$@"; fi
  exec perl -MPOSIX -e 'setsid; exec @ARGV' "$@"
}

say() {
  printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"%s"}}}}\n' "$1"
}

# Commands that ignore SIGTERM, wherever one can hide. Each reports on the FIFO, and holds it open.
commands() {
  exec 3>"$STAGE/tree"
  stubborn='trap "" TERM; echo >&3; exec sleep 100'
  sh -c "$stubborn" >/dev/null 2>&1 &
  own_session sh -c "$stubborn" >/dev/null 2>&1 &
  own_session sh -c "env -i sh -c '$stubborn' & wait" >/dev/null 2>&1 &
}

# The same, and the agent no longer reads its stdin.
hang() {
  commands
  trap '' TERM
  exec sleep 100
}

# The same, and the agent dies as soon as we stop reading its stdout.
flood() {
  commands
  while say flood; do :; done
  exit
}

# Leaves the tree as tmux does, and repeats what it is told.
daemon() {
  (own_session sh -c "exec cat <'$STAGE/ask' >'$STAGE/answer'" >/dev/null 2>&1 &)
}

environment() { say "$(pwd -P) $INHERITED $CONFIGURED $PATH"; }

chatter() {
  i=0
  while [ $((i += 1)) -le 5000 ]; do
    printf 'line %s of a chatty agent, \033[2J whose key is %s\n' "$i" "$API_KEY" >&2
  done
}

crash() {
  echo "the key $API_KEY was refused" >&2
  exit 3
}

while read -r line; do
  id=${line#*\"id\":}
  id=${id%%[,\}]*}
  case $line in
    *'"initialize"'*) result='{"protocolVersion":1}' ;;
    *'"session/new"'*) result='{"sessionId":"s"}' ;;
    *'"session/prompt"'*)
      action=${line##*\"text\":\"}
      "${action%%\"*}"
      result='{"stopReason":"end_turn"}'
      ;;
    *'"id"'*) result='{}' ;;
    *) continue ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
