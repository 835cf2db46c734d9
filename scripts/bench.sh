#!/usr/bin/env bash
# Installs the pinned peers into BENCH_PEERS and runs the benchmark. Try --help and --list.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need node:nodejs npm:npm taskset:util-linux /usr/bin/time:time
BENCH_PEERS=$(realpath -m "${BENCH_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/acp-bench}")
export BENCH_PEERS

# Both do nothing when the version is there.
cargo install --quiet --locked --root "$BENCH_PEERS" agent-client-protocol-conductor@5.0.0
cp "$root"/scripts/bench/{package.json,package-lock.json,thinkwell.mjs} "$BENCH_PEERS"
npm install --prefix "$BENCH_PEERS" --silent --omit=dev --ignore-scripts --no-audit --no-fund

cd "$root"
# As users install it: the binary that `cargo bench` builds has tokio's test clock in it.
cargo install --quiet --locked --force --path . --root target/installed
export BENCH_BINARY=$root/target/installed/bin/acp-switchboard
exec cargo bench --locked --bench compare -- "$@"
