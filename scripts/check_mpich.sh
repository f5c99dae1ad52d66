#!/usr/bin/env bash
# Runs the long form of gridstride-mpi's tests on MPICH, where scripts/test.sh has Open MPI.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=scripts/setup.sh
source scripts/setup.sh
setup_apt mpich libmpich-dev
# The bindings are made for one library, and their build does not notice another.
clean() { cargo clean --quiet --package mpi-sys; }
clean
trap clean EXIT
export MPICC=mpicc.mpich MPIRUN=mpirun.mpich GRIDSTRIDE_TEST_LONG=1
# As in scripts/test.sh, so that little is built again.
build=(--locked --workspace --features cli,opencl3-0_12,wgpu-30,wgpu-31)
cargo build "${build[@]}" --example heat_mpi --example digits_mpi
cargo test "${build[@]}" --test ranks
