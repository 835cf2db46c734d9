# shellcheck shell=bash
# Sourced by the other scripts.

# shellcheck disable=SC2034 # read by the scripts that source this
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Where the agents, Zed and extra toolchains are installed.
LAB_DIR=$(realpath -m "${LAB_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/acp-switchboard-lab}")

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# need COMMAND:PACKAGE...  Stops with the names of the Debian packages that are missing.
need() {
  local pair missing=()
  for pair in "$@"; do
    PATH=$PATH:/usr/sbin:/sbin command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  [ ${#missing[@]} -eq 0 ] || die "install these first (Debian's names): ${missing[*]}"
}

# from_conda FOLDER SPEC...  Installs from conda-forge into LAB_DIR/FOLDER, unless that is done.
from_conda() {
  local prefix=$LAB_DIR/$1
  shift
  [ "$(cat "$prefix/.specs" 2>/dev/null)" != "$*" ] || return 0
  command -v micromamba >/dev/null || die "micromamba is needed to install $*"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$prefix/.specs"
}
