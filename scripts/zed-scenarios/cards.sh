# shellcheck shell=bash
# The same task on OpenCode, directly and through the switchboard, side by side in before-after.png.
# shellcheck source=scripts/zed-driver.sh
source "$(dirname "$0")/../zed-driver.sh"

configure <<<$'[modes.code]\nname = "Code"\nagent = "opencode"'
cp -r "$HOME/project" "$HOME/untouched"
task='Fix the typo, note it down, then check and lint.'

start_zed
new_thread opencode
say "$task"
screenshot direct

rm "$HOME/project/notes.txt"
cp "$HOME"/untouched/* "$HOME/project"
new_thread switchboard
say "$task"
screenshot switchboard
quit_zed
