#!/usr/bin/env bash
# Installs what the tests need (see setup.sh), then runs every check, on all three backends and in a browser.
# Needs no GPU. With --long it goes on to the slow checks, such as those of long.sh and check_platforms.sh.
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
build_for_browsers() {
    PATH=$GRIDSTRIDE_WASM_BIN:$PATH step cargo clippy --locked --lib --example browser --features web,io,wgpu-30,wgpu-31 \
        --target wasm32-unknown-unknown --target-dir "$target/wasm" "${unoptimised[@]}" -- -D warnings
    step npm --prefix web run --silent lint
    step node web/tools/build.js --example
}

# Some of the package's tests compare it with the native programs.
check_in_browsers() {
    step npm --prefix web test --silent
    step npm --prefix web run --silent check -- --methods "${few[@]}" "$numpy/types.jsonl"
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
    step python tests/tools/compare_models.py "$target/debug/examples" "$1" embed
}

# finish JOB LOG: waits for a job in the background, and shows what it printed.
finish() {
    local status=0
    wait "$1" || status=$?
    cat "$2"
    return "$status"
}

trap 'for job in $(jobs -p); do pkill -P "$job" || true; done' EXIT

step cargo fmt --all --check
step cargo fmt --check --manifest-path web/solver/Cargo.toml
step ruff check
step mypy
step python python/tools/generate.py --check

stored=("$PWD"/tests/cases/*.jsonl)
if [[ -d ../shared/cases ]]; then
    stored+=("$PWD/../shared/cases/neureka.jsonl")
fi
# PoCL and Chromium take minutes to compile a few hundred cases' kernels, so they get the others only with --long. They
# do so on one thread, and so run in the background.
few=("$PWD"/tests/cases/{edges,faults,models,types}.jsonl)
# From another seed than the 1 that made tests/cases/views.jsonl.
fresh=$scratch/fresh.jsonl
numpy=$PWD/tests/cases/numpy
python tests/tools/random_cases.py views 2 1 >"$fresh"

build_for_browsers &>"$scratch/wasm.log" &
wasm_builds=$!

step cargo clippy --locked --workspace --all-targets --features "$features" -- -D warnings
step cargo test --locked --workspace --features "$features" --no-run

weights=$(hf download --quiet timm/resnet18.a1_in1k model.safetensors)
check_backend opencl "${few[@]}" &>"$scratch/opencl.log" &
opencl_checks=$!
finish "$wasm_builds" "$scratch/wasm.log"
check_in_browsers &>"$scratch/browsers.log" &
browser_checks=$!

# Each takes over a minute on software devices. Other tests reach the same features.
slow=(
    every_algorithm_is_right_in_memory_full_of_nan kernels_that_allow_few_threads_get_smaller_plans
    lazy_and_eager_runs_agree overlapping_windows_transpose_however_they_are_cut graphs::random_graphs
    fused_arithmetic_gives_what_stored_steps_give bins_count_as_in_numpy nan_and_infinity_end_every_iteration
    singular_vectors_are_orthonormal_and_multiply_back heads_of_any_size stored_cases_agree_under_vmap_and_compile
)
step cargo test --locked --workspace --features "$features" -- "${slow[@]/#/--skip=}"
for backend in cpu opencl wgpu wgpu-30; do
    step cargo clippy --locked --no-default-features --features "$backend" "${unoptimised[@]}" -- -D warnings
done
step scripts/check_python.sh cpu
step python tests/tools/compare_printing.py "$target/debug/gridstride"
step python tests/tools/exchange_files.py "$target/debug/gridstride"
step python tests/tools/compare_names.py
for subject in special random; do
    step python "tests/tools/compare_$subject.py" "$target/debug/gridstride" cpu wgpu opencl
done
for subject in complex fft; do
    step python "tests/tools/compare_$subject.py" "$target/debug/gridstride" cpu
done
check_backend cpu "${stored[@]}" "$fresh" "$numpy"
check_backend wgpu "${stored[@]}"
step "$target/debug/gridstride" check --device wgpu
step python tests/tools/compare_models.py "$target/debug/examples" cpu gpt2 chat
finish "$opencl_checks" "$scratch/opencl.log"
example cpu gaussian_mixture --device opencl,wgpu --samples 1024 --population 64 --generations 60
finish "$browser_checks" "$scratch/browsers.log"

if [[ $# == 1 ]]; then
    step cargo test --locked --workspace --features "$features" --lib --test api -- "${slow[@]}"
    step "$target/debug/gridstride" check --device wgpu "$fresh" "$numpy"
    step "$target/debug/gridstride" check --device opencl "${stored[@]}" "$fresh" "$numpy"
    # lavapipe's buffers have 128 MiB, as in a browser.
    GRIDSTRIDE_PLAIN_WEBGPU=1 step python tests/tools/compare_models.py "$target/debug/examples" wgpu gpt2 chat
    GRIDSTRIDE_OPENCL_FROM_WGSL=1 step "$target/debug/gridstride" check --device opencl "${stored[@]}"
    step npm --prefix web run --silent check -- --methods "${stored[@]}" "$fresh" "$numpy"
    step python tests/tools/compare_complex.py "$target/debug/gridstride" wgpu opencl
    step python tests/tools/compare_fft.py --long "$target/debug/gridstride" cpu wgpu opencl
    GRIDSTRIDE_PLAIN_WEBGPU=1 step python tests/tools/compare_fft.py --long "$target/debug/gridstride" wgpu
    step python -m venv "$target/transformers"
    step "$target/transformers/bin/pip" install --quiet torch==2.16.0 transformers==5.27.1 gguf==0.19.0
    step "$target/transformers/bin/python" tests/tools/compare_models.py --long "$target/debug/examples" cpu
    step scripts/check_api.sh "$release"
    step scripts/check_platforms.sh
    step scripts/long.sh
    GRIDSTRIDE_TEST_LONG=1 step cargo test --locked --workspace --features "$features" --test ranks
    step scripts/check_mpich.sh
    step scripts/check_package.sh
    GRIDSTRIDE_TEST_PROGRAMS=2000 step scripts/check_python.sh wgpu
    step scripts/check_wheel.sh
fi
printf '\nAll checks passed in %d s.\n' "$SECONDS"
