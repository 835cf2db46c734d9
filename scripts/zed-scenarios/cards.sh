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
click 1066 605 # opens the card of notes.txt; those of the commands cannot be opened
screenshot direct

rm "$HOME/project/notes.txt"
cp "$HOME"/untouched/* "$HOME/project"
new_thread switchboard
say "$task"
click 1066 543 # opens the card of check.sh
screenshot switchboard
quit_zed

# panel SCREENSHOT CAPTION
panel() {
  convert "$1.png" -crop 636x690+462+110 +repage -background white -gravity north -splice 0x40 \
    -font DejaVu-Sans -pointsize 18 -annotate +0+10 "$2" -bordercolor white -border 6 miff:-
}
{
  panel direct 'OpenCode in Zed, directly'
  panel switchboard 'The same through the switchboard'
} | convert miff:- +append +repage -strip +dither -colors 128 PNG8:before-after.png
