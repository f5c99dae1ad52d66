#!/usr/bin/env bash
# Fails if a program written against the Rust API of a commit could break on this tree.
# Usage: scripts/check_api.sh COMMIT
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
[[ $# == 1 ]] || { echo "usage: $0 COMMIT" >&2 && exit 2; }

tools=${XDG_CACHE_HOME:-$HOME/.cache}/gridstride/tools
export PATH=$PATH:$tools/bin
command -v cargo-semver-checks >/dev/null || cargo install --locked --debug --root "$tools" cargo-semver-checks
# Before 1.0 a new minor version would excuse any break, so the kind of release is fixed.
cargo semver-checks --baseline-rev "$1" --release-type minor --all-features
