#!/usr/bin/env bash
# The stand-ins for other people's machines. It installs each one, and needs no GPU.
#
#   scripts/check_platforms.sh [firefox|intel|rusticl|systems|wgpu30]...     these parts alone
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=scripts/setup.sh
source scripts/setup.sh
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
features=cli,opencl3-0_12,wgpu-30,wgpu-31
cases=("$PWD/tests/cases" "$PWD/tests/cases/numpy" "$PWD/src/bin/gridstride/cases.jsonl")
export GRIDSTRIDE_TEST_ALL_BACKENDS=1 GRIDSTRIDE_CACHE=off

check_firefox() {
    setup_firefox 157
    npm --prefix web run --silent check -- --browser firefox "${cases[@]}"
    setup_firefox 150
    node --test --test-name-pattern='Firefox opens' web/tests/other_browsers.test.js
}

# run_cases PART-OF-NAME
run_cases() {
    cargo run --locked --quiet --features "$features" -- check --device "opencl:$1" "${cases[@]}"
}

check_intel() {
    local prefix=$gridstride_cache/intel
    [[ -d $prefix/etc/OpenCL/vendors ]] || setup_conda "$prefix" intel-opencl-rt
    mkdir -p "$target/intel"
    grep -h libintelocl "$prefix"/etc/OpenCL/vendors/*.icd >"$target/intel/intel.icd"
    export OCL_ICD_VENDORS=$target/intel
    run_cases ""
    cargo test --locked --features "$features" --lib fast_math
}

check_rusticl() {
    setup_apt mesa-opencl-icd
    OCL_ICD_VENDORS=/etc/OpenCL/vendors/rusticl.icd RUSTICL_ENABLE=llvmpipe LP_CL=1 run_cases llvmpipe
}

# macOS and Windows are only type-checked, which needs no linker.
check_systems() {
    local triple triples=(aarch64-apple-darwin x86_64-pc-windows-msvc) version=1.96.0 prefix=$gridstride_cache/systems
    [[ -d $prefix/lib/rustlib/${triples[1]} ]] ||
        setup_conda "$prefix" "rust=$version" "rust-std-${triples[0]}=$version" "rust-std-${triples[1]}=$version"
    for triple in "${triples[@]}"; do
        PATH=$prefix/bin:$PATH RUSTFLAGS=-Dwarnings cargo check --locked --features "$features" --target "$triple" \
            --target-dir "$target/systems" --config 'profile.dev.package."*".opt-level=0'
    done
}

check_wgpu30() {
    local crates alone=(--locked --no-default-features --features cli,wgpu-30)
    crates=$(cargo tree "${alone[@]}" --edges normal --prefix none)
    if grep -E '^(wgpu|naga)[a-z-]* v31' <<<"$crates"; then
        echo "wgpu-30 alone builds version 31 too" >&2 && exit 1
    fi
    cargo run "${alone[@]}" --quiet --target-dir "$target/wgpu30" -- check --device wgpu
    cargo clippy --manifest-path examples/egui/Cargo.toml --target-dir "$target/wgpu30" -- -D warnings
}

(($#)) || set -- firefox intel rusticl systems wgpu30
for part in "$@"; do
    printf '\n== %s\n' "$part"
    ("check_$part")
done
