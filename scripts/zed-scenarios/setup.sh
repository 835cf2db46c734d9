# shellcheck shell=bash
# The entry that `install` writes, a config that is broken at start and later, and a narrow panel.
# shellcheck source=scripts/zed-driver.sh
source "$(dirname "$0")/../zed-driver.sh"

cp "$config" "$HOME/good.toml"
break_config() { configure <<<$'[modes.__my_plan__]\nagnet = "claude"'; }
mend_config() { cp "$HOME/good.toml" "$config"; }

"$programs/acp-switchboard" install zed
"$programs/acp-switchboard" doctor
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

say '/ask codex Are you with me?'
say '/switchboard '
screenshot 4-commands
say '/use codex Fix the greeting and check it.'
panel_width 400
screenshot 5-narrow
quit_zed
