#!/usr/bin/env bash
# Installs what the tests need (see setup.sh), then runs every check, on all three backends and in a browser.
# Needs no GPU.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=scripts/setup.sh
source scripts/setup.sh
target=${CARGO_TARGET_DIR:-target}

step() {
    printf '\n== [%d s] %s\n' "$SECONDS" "$*"
    "$@"
}

# The toolchain may not be the usual one, so it builds in a folder of its own. Nothing runs this build, so
# dependencies are not optimised.
wasm_cargo() {
    PATH=$GRIDSTRIDE_WASM_BIN:$PATH cargo "$1" --target wasm32-unknown-unknown --target-dir "$target/wasm" \
        --config 'profile.dev.package."*".opt-level=0' "${@:2}"
}

step cargo fmt --check
step ruff check
step mypy
step cargo clippy --locked --all-targets --features cli -- -D warnings
step cargo test --locked --features cli
step python tests/tools/compare_printing.py "$target/debug/gridstride"
step python tests/tools/exchange_files.py "$target/debug/gridstride"
step wasm_cargo clippy --locked --lib --example browser --features web,io -- -D warnings

# Fresh cases, from another seed than the 1 that made tests/cases/views.jsonl.
mkdir -p "$target/cases"
python tests/tools/random_cases.py views 2 1 >"$target/cases/random.jsonl"
files=(tests/cases/*.jsonl "$target/cases/random.jsonl")
if [[ -d ../shared/cases ]]; then
    files+=(../shared/cases/neureka.jsonl)
fi
python tests/tools/supported_cases.py "${files[@]}" >"$target/cases/supported.jsonl"
for backend in cpu opencl wgpu; do
    step cargo run --locked --quiet --features cli -- check --device "$backend" "$target/cases/supported.jsonl"
done

step npm --prefix web run --silent lint
step npm --prefix web run --silent check -- "$target/cases/supported.jsonl"
step npm --prefix web test --silent
printf '\nAll checks passed in %d s.\n' "$SECONDS"
