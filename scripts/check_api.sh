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

# That misses changes to inference and to bounds, which real programs meet. So the commit's examples must still build.
export CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
user=$(mktemp -d)
trap 'rm -rf "$user"' EXIT
git archive "$1" examples | tar -x -C "$user"
cp Cargo.lock "$user"
cat >"$user/Cargo.toml" <<TOML
[package]
name = "released-examples"
edition = "2024"

[dependencies]
gridstride = { path = "$PWD", features = ["cli"] }
clap = { version = "4", features = ["derive"] }
pollster = "1"
TOML
cargo build --manifest-path "$user/Cargo.toml" --examples
