# shellcheck shell=bash
# File names that Markdown would change, an overwrite, a stopped command and a refused edit.
# shellcheck source=scripts/zed-driver.sh
source "$(dirname "$0")/../zed-driver.sh"

configure <<'TOML'
[modes.careful]
agent = "codex"
options = { mode = "read-only" }

[modes.trusting]
agent = "claude"
options = { mode = "acceptEdits" }
TOML

job_runs() { pgrep -fx 'sleep 600' >/dev/null; }
job_is_over() { ! job_runs; }

start_zed
new_thread switchboard
say '/use codex Work on the oddly named files.'
screenshot 1-codex
exceeds '"written":"[^"]*lint.sh' 0 || die "the overwrite looks like a new file"

expect 'sleep 600' send 'Start the long job.'
wait_for 30 job_runs || die "the job did not start"
expect '"stopReason"' press Escape
wait_for 10 job_is_over || die "Stop left the job running"
expect request_permission send '/use careful Fix the greeting and check it.'
screenshot 2-stopped-and-asking
expect '"stopReason"' click 620 780
screenshot 3-refused

rm "$HOME"/project/{__init__.py,a*.txt,*.md}
echo 'exit 3' >"$HOME/project/lint.sh"
say '/use trusting Work on the oddly named files.'
screenshot 4-claude
quit_zed
