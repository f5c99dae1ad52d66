#!/usr/bin/env bash
# Installs what the tests need (see setup.sh), then runs every check, on all three backends and in a browser.
# Needs no GPU. With --long it goes on to the slow checks of long.sh and check_package.sh.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
[[ $# == 0 || $* == --long ]] || { echo "usage: $0 [--long]" >&2 && exit 2; }

# shellcheck source=scripts/setup.sh
source scripts/setup.sh
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
scratch=$target/scratch
mkdir -p "$scratch"
features=cli,opencl3-0_12,wgpu-31

step() {
    printf '\n== [%d s] %s\n' "$SECONDS" "$*"
    "$@"
}

# The toolchain may not be the usual one, so it builds in a folder of its own. Nothing runs clippy's build, so its
# dependencies are not optimised.
build_for_browsers() {
    PATH=$GRIDSTRIDE_WASM_BIN:$PATH step cargo clippy --locked --lib --example browser --features web,io,wgpu-31 \
        --target wasm32-unknown-unknown --target-dir "$target/wasm" --config 'profile.dev.package."*".opt-level=0' \
        -- -D warnings
    step npm --prefix web run --silent lint
    step node web/tools/build.js --example
}

# example BACKEND NAME ARGUMENT...
example() {
    step env -C "$scratch" "GRIDSTRIDE_DEVICE=$1" "$target/debug/examples/$2" "${@:3}"
}

# check_cases BACKEND FILE...
check_cases() {
    step "$target/debug/gridstride" check --device "$@"
}

check_examples() {
    local name
    for name in extending heat nbody digits; do
        example "$1" "$name" --small
    done
    example "$1" kmeans --small "kmeans-$1.npz"
    step python tests/tools/compare_kmeans.py "$scratch/kmeans-$1.npz"
    # As in a browser, wgpu then has no i64, which the weights' file holds some of.
    GRIDSTRIDE_PLAIN_WEBGPU=1 example "$1" resnet --small "$weights"
}

# finish JOB LOG: waits for a job in the background, and shows what it printed.
finish() {
    local status=0
    wait "$1" || status=$?
    cat "$2"
    return "$status"
}

trap 'for job in $(jobs -p); do pkill -P "$job" || true; done' EXIT

step cargo fmt --check
step ruff check
step mypy

# Most of that is one thread's work, as is much of what follows.
build_for_browsers &>"$scratch/browsers.log" &
browser_builds=$!

step cargo clippy --locked --all-targets --features "$features" -- -D warnings
for backend in cpu opencl wgpu; do
    step cargo clippy --locked --no-default-features --features "$backend" -- -D warnings
done
step cargo test --locked --features "$features"
step python tests/tools/compare_printing.py "$target/debug/gridstride"
step python tests/tools/exchange_files.py "$target/debug/gridstride"

# Fresh cases, from another seed than the 1 that made tests/cases/views.jsonl.
python tests/tools/random_cases.py views 2 1 >"$scratch/random.jsonl"
stored=("$PWD"/tests/cases/*.jsonl)
if [[ -d ../shared/cases ]]; then
    stored+=("$PWD/../shared/cases/neureka.jsonl")
fi
cases=("${stored[@]}" "$scratch/random.jsonl")
weights=$(hf download --quiet timm/resnet18.a1_in1k model.safetensors)

# With a cold cache PoCL takes half a second of one thread for each kernel. So it checks half of the stored cases in
# the background, and the fresh ones only with --long.
cat "${stored[@]}" | split --number=r/2 -d --additional-suffix=.jsonl - "$scratch/half"
check_cases opencl "$scratch/half00.jsonl" &>"$scratch/opencl.log" &
opencl_cases=$!
check_cases opencl "$scratch/half01.jsonl"
finish "$opencl_cases" "$scratch/opencl.log"
check_examples opencl &>"$scratch/opencl.log" &
opencl_examples=$!
for backend in cpu wgpu; do
    check_cases "$backend" "${cases[@]}"
    check_examples "$backend"
done
finish "$browser_builds" "$scratch/browsers.log"
step npm --prefix web run --silent check -- "${cases[@]}"
finish "$opencl_examples" "$scratch/opencl.log"
example cpu gaussian_mixture --device opencl,wgpu --samples 1024 --population 64 --generations 60
step npm --prefix web test --silent

if [[ $# == 1 ]]; then
    check_cases opencl "$scratch/random.jsonl"
    step scripts/long.sh
    step scripts/check_package.sh
fi
printf '\nAll checks passed in %d s.\n' "$SECONDS"
