# shellcheck shell=bash
# A day in which much goes wrong.
# shellcheck source=scripts/zed-driver.sh
source "$(dirname "$0")/../zed-driver.sh"

configure <<'TOML'
[modes.plan]
agent = "claude"
options = { mode = "plan" }

[modes.build]
agent = "codex"
fallback = ["opencode"]
TOML

start_zed
new_thread switchboard
sleep 1
say '/switchboard '
screenshot 1-command
expect request_permission send 'Plan how to fix the greeting.'
screenshot 2-plan
expect '"stopReason"' click 760 732
click 800 880

say '/use build Fix the greeting and check it.'
model_answers codex quota
say 'Are you with me?'
screenshot 3-fallback
fail '/ask codex Are you with me?'
screenshot 4-quota

expect 'sleep 600' send 'Start the long job.'
opencode=$("$programs/acp-switchboard" status --json | jq '[.. | objects | select(.agent == "opencode") | .pid] | first')
expect '"error":{' kill -KILL "$opencode"
screenshot 5-crash
say 'Are you with me?'
screenshot 6-recovered

model_answers gemini 401
fail '/ask gemini Are you with me?'
screenshot 7-login
quit_zed

start_zed
new_thread switchboard
press ctrl+shift+h
expect user_message_chunk press Return
say 'Are you with me?'
screenshot 8-reopened
quit_zed
