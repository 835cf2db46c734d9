# shellcheck shell=bash
# The same task on OpenCode, directly and through the switchboard, side by side in before-after.png.
# shellcheck source=scripts/zed-driver.sh
source "$(dirname "$0")/../zed-driver.sh"

task='Fix the typo, note it down, then check and lint.'
start_zed
new_thread opencode
say "$task"
screenshot direct
quit_zed
