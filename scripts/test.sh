#!/usr/bin/env bash
# Installs what the tests need (see setup.sh), then runs every check, on all three backends and in a browser.
# Needs no GPU. With --long it goes on to the slow checks of check_api.sh, check_platforms.sh, long.sh and check_package.sh.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
[[ $# == 0 || $* == --long ]] || { echo "usage: $0 [--long]" >&2 && exit 2; }

# shellcheck source=scripts/setup.sh
source scripts/setup.sh
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
scratch=$target/scratch
mkdir -p "$scratch"
features=cli,opencl3-0_12,wgpu-30,wgpu-31
release=2fd0d78
# A profile from `gridstride tune` would change which kernels the tests reach.
export GRIDSTRIDE_TEST_ALL_BACKENDS=1 GRIDSTRIDE_CACHE=off

step() {
    printf '\n== [%d s] %s\n' "$SECONDS" "$*"
    "$@"
}

# For builds that nothing runs.
unoptimised=(--config 'profile.dev.package."*".opt-level=0')

# The toolchain may not be the usual one, so it builds in a folder of its own.
check_for_browsers() {
    PATH=$GRIDSTRIDE_WASM_BIN:$PATH step cargo clippy --locked --lib --example browser --features web,io,wgpu-30,wgpu-31 \
        --target wasm32-unknown-unknown --target-dir "$target/wasm" "${unoptimised[@]}" -- -D warnings
    step npm --prefix web run --silent lint
    step node web/tools/build.js --example
    step npm --prefix web run --silent check -- "${stored[@]}" "$numpy/types.jsonl"
    step npm --prefix web run --silent check -- --browser firefox "$PWD"/tests/cases/{edges,types}.jsonl
}

# example BACKEND NAME ARGUMENT...
example() {
    mkdir -p "$scratch/$1"
    step env -C "$scratch/$1" "GRIDSTRIDE_DEVICE=$1" "$target/debug/examples/$2" "${@:3}"
}

# check_backend BACKEND CASE-FILE...
check_backend() {
    local name
    step "$target/debug/gridstride" check --device "$@"
    for name in digits extending heat kalman nbody pagerank spectrogram turbulence; do
        example "$1" "$name" --small
    done
    example "$1" kmeans --small kmeans.npz
    step python tests/tools/compare_kmeans.py "$scratch/$1/kmeans.npz"
    example "$1" regression regression.npz
    step python tests/tools/compare_regression.py "$scratch/$1/regression.npz"
    example "$1" microscope --small
    step python tests/tools/compare_microscope.py "$scratch/$1"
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
step cargo fmt --check --manifest-path web/solver/Cargo.toml
step ruff check
step mypy

stored=("$PWD"/tests/cases/*.jsonl)
if [[ -d ../shared/cases ]]; then
    stored+=("$PWD/../shared/cases/neureka.jsonl")
fi
# From another seed than the 1 that made tests/cases/views.jsonl. PoCL and Chromium take minutes to compile a few
# hundred cases' kernels, so they get these only with --long. They do so on one thread, and so run in the background.
# The same goes for most of tests/cases/numpy.
fresh=$scratch/fresh.jsonl
numpy=$PWD/tests/cases/numpy
python tests/tools/random_cases.py views 2 1 >"$fresh"

check_for_browsers &>"$scratch/browsers.log" &
browser_checks=$!

step cargo clippy --locked --all-targets --features "$features" -- -D warnings
step cargo test --locked --features "$features" --no-run

weights=$(hf download --quiet timm/resnet18.a1_in1k model.safetensors)
check_backend opencl "${stored[@]}" &>"$scratch/opencl.log" &
opencl_checks=$!

step cargo test --locked --features "$features"
for backend in cpu opencl wgpu wgpu-30; do
    step cargo clippy --locked --no-default-features --features "$backend" "${unoptimised[@]}" -- -D warnings
done
step python tests/tools/compare_printing.py "$target/debug/gridstride"
step python tests/tools/exchange_files.py "$target/debug/gridstride"
step python tests/tools/compare_names.py
for subject in special random; do
    step python "tests/tools/compare_$subject.py" "$target/debug/gridstride" cpu wgpu opencl
done
for subject in complex fft; do
    step python "tests/tools/compare_$subject.py" "$target/debug/gridstride" cpu
done
for backend in cpu wgpu; do
    check_backend "$backend" "${stored[@]}" "$fresh" "$numpy"
done
step "$target/debug/gridstride" check --device wgpu
finish "$opencl_checks" "$scratch/opencl.log"
example cpu gaussian_mixture --device opencl,wgpu --samples 1024 --population 64 --generations 60
finish "$browser_checks" "$scratch/browsers.log"
step npm --prefix web test --silent

if [[ $# == 1 ]]; then
    step "$target/debug/gridstride" check --device opencl "$fresh" "$numpy"
    GRIDSTRIDE_OPENCL_FROM_WGSL=1 step "$target/debug/gridstride" check --device opencl "${stored[@]}"
    step npm --prefix web run --silent check -- "$fresh" "$numpy"
    step python tests/tools/compare_complex.py "$target/debug/gridstride" wgpu opencl
    step python tests/tools/compare_fft.py --long "$target/debug/gridstride" cpu wgpu opencl
    GRIDSTRIDE_PLAIN_WEBGPU=1 step python tests/tools/compare_fft.py --long "$target/debug/gridstride" wgpu
    step scripts/check_api.sh "$release"
    step scripts/check_platforms.sh
    step scripts/long.sh
    step scripts/check_package.sh
fi
printf '\nAll checks passed in %d s.\n' "$SECONDS"
