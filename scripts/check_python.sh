#!/usr/bin/env bash
# Runs the Python package's tests, and the Array API standard's suite if ../shared/array-api-tests has it.
# Usage: scripts/check_python.sh DEVICE
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
[[ $# == 1 ]] || { echo "usage: $0 DEVICE" >&2 && exit 2; }

# shellcheck source=scripts/setup.sh
source scripts/setup.sh
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
scratch=$target/scratch/python
# As in scripts/test.sh, so that little is built again.
cargo build --locked --workspace --features cli,opencl3-0_12,wgpu-30,wgpu-31 --lib --example heat
rm -rf "$scratch" && mkdir -p "$scratch"
cp -r python/gridstride "$scratch"
cp "$target/debug/libgridstride_python.so" "$scratch/gridstride/_native.abi3.so"
export PYTHONPATH=$scratch GRIDSTRIDE_DEVICE=$1
pytest --quiet python/tests

suite=$PWD/../shared/array-api-tests
[[ -d $suite ]] || { echo "The standard's suite did not run: $suite is missing." && exit; }
options=(--quiet --disable-warnings -p no:cacheprovider --max-examples 20 --disable-deadline --hypothesis-derandomize)
# It picks the inputs of special cases with Python's own generator.
seeded='import random, pytest; random.seed(0); raise SystemExit(pytest.main())'
env -C "$suite" ARRAY_API_TESTS_MODULE=gridstride HYPOTHESIS_STORAGE_DIRECTORY="$scratch/hypothesis" \
    python -B -c "$seeded" "${options[@]}" --xfails-file="$PWD/python/tests/suite_failures.txt" array_api_tests
