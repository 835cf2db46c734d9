# shellcheck shell=bash
# One thread moves between agents, outlives Zed, and goes on.
# shellcheck source=scripts/zed-driver.sh
source "$(dirname "$0")/../zed-driver.sh"

configure <<'TOML'
[modes.plan]
name = "Plan"
agent = "claude"
options = { mode = "plan" }

[modes.build]
name = "Build"
agent = "codex"
TOML

# choose LABEL  Picks a mode in the selector, which is open.
choose() {
  type_in "$1"
  expect '"configOptions"' press Return
}

# heard AGENT TEXT
heard() { grep -q "\"path\":\"/$1/.*$2" "$HOME/model.jsonl" || die "$1's model never heard: $2"; }

start_zed
new_thread switchboard
say 'The greeting is for Lisbon. Are you with me?'
press ctrl+i
screenshot 1-selector
choose Build
say 'Fix the greeting and check it.'
heard codex Lisbon
screenshot 2-moved
quit_zed

start_zed
new_thread switchboard
press ctrl+shift+h
screenshot 3-history
expect user_message_chunk press Return
screenshot 4-reopened
press ctrl+i
choose OpenCode
expect 'sleep 600' send 'Start the long job.'
wait_for 30 pgrep -fx 'sleep 600' >/dev/null || die "the job did not start"
heard opencode Lisbon
screenshot 5-continued
quit_zed
