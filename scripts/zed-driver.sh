# shellcheck shell=bash
# Sourced by each scenario, inside scripts/isolate: sets the stage and gives the steps.
# A scenario's arguments are the folder with the built programs and the folder for its output.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

programs=$1
cd "$2"
# All that Zed's current agent has written.
wire=$HOME/wire.jsonl
config=$HOME/.config/acp-switchboard/config.toml

# wait_for SECONDS COMMAND...
wait_for() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@"; do
    [ "$SECONDS" -lt "$deadline" ] || return 1
    sleep 0.2
  done
}

# Software rendering lags behind the wire, so wait until Zed stops drawing. Spinners never stop.
settle() { wait_for 6 zed_is_idle || true; }
zed_ticks() { awk '{ print $14 + $15 }' "/proc/$zed/stat"; }
zed_is_idle() {
  local before
  before=$(zed_ticks)
  sleep 0.5
  [ $(($(zed_ticks) - before)) -le 1 ]
}

press() {
  xdotool key "$@"
  settle
}

click() {
  xdotool mousemove "$1" "$2" sleep 0.3 click 1
  settle
}

type_in() {
  xdotool type --delay 15 -- "$1"
  settle
}

screenshot() {
  settle
  import -window root "$1.png"
}

count() { grep -c -- "$1" "$wire" || true; }
exceeds() { [ "$(count "$1")" -gt "$2" ]; }

# expect PATTERN STEP...  Runs the step, then waits for the agent to write one more such line.
expect() {
  local pattern=$1 before
  before=$(count "$pattern")
  "${@:2}"
  if ! wait_for 40 exceeds "$pattern" "$before"; then
    screenshot failure
    die "no $pattern after: ${*:2} (see $PWD/failure.png)"
  fi
  settle
}

send() {
  type_in "$1"
  press Return
}

say() { expect '"stopReason"' send "$1"; }

# Starts the agent that has this key in Zed's settings.
start_agent() {
  printf '[{"bindings": {"f6": ["agent::NewExternalAgentThread", {"agent": {"custom": {"name": "%s"}}}]}}]' \
    "$1" >"$HOME/.config/zed/keymap.json"
  sleep 1
  press F6
}

# Opens a thread with an agent by itself, or with "switchboard".
new_thread() { expect '"result":{.*"sessionId"' start_agent "$1"; }

# fail TEXT  Sends a prompt that must end in an error.
fail() { expect '"error":{' send "$1"; }

# panel_width PIXELS
panel_width() {
  sed -i -E "s/(\"default_width\": )[0-9]+/\1$1/" "$HOME/.config/zed/settings.json"
  sleep 1
}

# Appends its input to the switchboard's config.
configure() { cat >>"$config"; }

# model_answers AGENT 401|429|500|quota
model_answers() { echo "$1 $2" >"$HOME/outages"; }

start_zed() {
  ZED_ALLOW_ROOT=true ZED_ALLOW_EMULATED_GPU=1 ZED_WINDOW_DECORATIONS=client XKB_CONFIG_ROOT=/usr/share/X11/xkb \
    VK_ICD_FILENAMES=$(compgen -G '/usr/share/vulkan/icd.d/lvp_icd*.json') \
    "$LAB_DIR/zed/lib/zed/zed-editor" "$HOME/project" >>"$HOME/zed.log" 2>&1 &
  zed=$!
  local window
  window=$(timeout 90 xdotool search --sync --limit 1 --onlyvisible --name project) || die "Zed opened no window"
  xdotool windowmove "$window" 0 0 windowsize "$window" 1098 975 windowactivate --sync "$window" sleep 2
  settle
}

# Live processes that are neither this script's own nor the stage's.
leftovers() {
  ps -e -o pid=,sid=,stat=,args= | awk -v own="$(ps -o sid= $$)" '$2 != own + 0 && $3 !~ /^Z/'
}
nothing_is_left() { [ -z "$(leftovers)" ]; }

# Fails unless all that Zed started is gone 5 s later.
quit_zed() {
  echo "running before Zed quits: $(leftovers | wc -l) processes"
  xdotool key ctrl+q
  wait "$zed"
  wait_for 5 nothing_is_left || die "left after Zed quit: $(leftovers)"
  echo "nothing is left"
}

mkfifo "$HOME/outages"
"$programs/examples/scripted-model" "$programs/acp-switchboard" "$wire" <>"$HOME/outages" &
wait_for 10 test -s "$HOME/agent-servers.json" || die "the scripted model did not start"
touch "$wire"
# Zed takes PATH from a login shell.
printf 'PATH=%q\n' "$PATH" >"$HOME/.profile"
mkdir -p "$HOME/.config/zed" "$HOME/run"
echo '[]' >"$HOME/.config/zed/keymap.json"
cat >"$HOME/.config/zed/settings.json" <<JSON
{
  "auto_update": false,
  "auto_install_extensions": { "html": false },
  "telemetry": { "diagnostics": false, "metrics": false },
  "edit_predictions": { "provider": "none" },
  "session": { "trust_all_worktrees": true },
  "cursor_blink": false,
  "theme": "One Light",
  "agent": { "default_width": 640, "notify_when_agent_waiting": "never" },
  "agent_servers": $(cat "$HOME/agent-servers.json")
}
JSON

# Only the abstract socket, which belongs to this network namespace. With the Composite extension
# Zed takes a 32-bit visual, which stays black under software rendering.
Xvfb -displayfd 3 -screen 0 1100x1000x24 -extension Composite -nolisten tcp -nolisten unix \
  3>"$HOME/display" 2>"$HOME/xvfb.log" &
wait_for 20 test -s "$HOME/display" || die "Xvfb did not start"
DISPLAY=:$(cat "$HOME/display")
export DISPLAY XDG_RUNTIME_DIR=$HOME/run
openbox >"$HOME/openbox.log" 2>&1 &
