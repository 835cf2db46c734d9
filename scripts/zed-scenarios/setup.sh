# shellcheck shell=bash
# The entry that `install` writes, a broken config, an agent that cannot start, and a narrow panel.
# shellcheck source=scripts/zed-driver.sh
source "$(dirname "$0")/../zed-driver.sh"

break_config() { configure <<<$'[modes.__my_plan__]\nagnet = "claude"'; }
mend_config() { cp "$HOME/good.toml" "$config"; }

"$programs/acp-switchboard" install zed
"$programs/acp-switchboard" doctor
configure <<'TOML'
[agents.faulty]
command = "sh"
args = ["-c", "echo 'File pkg/__init__.py, in <module>: no a*b*c' >&2; exit 1"]
TOML
cp "$config" "$HOME/good.toml"

start_zed
start_agent Switchboard
sleep 2
screenshot 1-installed

break_config
expect '"id":1' start_agent switchboard
screenshot 2-broken-at-start
mend_config

new_thread switchboard
say 'Are you with me?'
break_config
say 'Are you with me?'
screenshot 3-broken-later
mend_config

fail '/ask faulty Are you with me?'
screenshot 4-banner
say 'Are you with me?'
click 1066 647 # opens the row of the error
screenshot 5-row
click 800 880

say '/ask codex Are you with me?'
say '/switchboard '
screenshot 6-commands
say '/use codex Fix the greeting and check it.'
panel_width 400
screenshot 7-narrow
quit_zed
