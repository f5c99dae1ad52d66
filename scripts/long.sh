#!/usr/bin/env bash
# The slow tests: those of src/tests and tests/linalg at full size, and then fuzzing. Needs no GPU, and a C++ compiler for libFuzzer.
#
#   scripts/long.sh [tests|fuzz]     one part alone
#   GRIDSTRIDE_FUZZ_SECONDS=N        the time for each fuzz target, 600 by default
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=scripts/setup.sh
source scripts/setup.sh
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

long_tests() {
    GRIDSTRIDE_TEST_LONG=1 GRIDSTRIDE_TEST_ALL_BACKENDS=1 cargo test --locked --features cli --lib -- --show-output
    GRIDSTRIDE_TEST_LONG=1 GRIDSTRIDE_TEST_ALL_BACKENDS=1 cargo test --locked --features cli --test api linalg
}

long_fuzz() {
    local host name runs=() folder=$target/fuzz
    host=$(rustc -vV | sed -n 's/^host: //p')
    # What cargo-fuzz would pass, less the sanitiser that needs a nightly compiler. Naming the target keeps the flags
    # from build scripts and macros.
    local flags=(-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-{level=3,inline-8bit-counters,pc-table,trace-compares})
    cp Cargo.lock fuzz/
    RUSTFLAGS="--cfg fuzzing ${flags[*]}" cargo build --manifest-path fuzz/Cargo.toml --target "$host" --target-dir "$folder"
    python fuzz/seeds.py "$folder/corpus"
    for name in formula files; do
        # A valid formula may ask for work of any length, so only a very long one counts as a hang.
        "$folder/$host/debug/$name" "$folder/corpus/$name" -artifact_prefix="$folder/$name-" -verbosity=0 \
            -max_total_time="${GRIDSTRIDE_FUZZ_SECONDS:-600}" -max_len=1024 -timeout=600 -print_final_stats=1 &
        runs+=($!)
    done
    for name in "${runs[@]}"; do
        wait "$name"
    done
    npm --prefix web run --silent build
    GRIDSTRIDE_FUZZ_SECONDS=$((${GRIDSTRIDE_FUZZ_SECONDS:-600} / 2)) node --test --test-name-pattern=fuzz web/tests/files.test.js
}

for part in ${1:-tests fuzz}; do
    "long_$part"
done
