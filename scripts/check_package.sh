#!/usr/bin/env bash
# Uses the packaged crate and the last commit from outside the checkout, as a dependency and through `cargo install`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
export CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT

# at_most WHAT COUNT LIMIT
at_most() {
    echo "$1: $2, of at most $3"
    (($2 <= $3))
}

crates=$(cargo tree --locked --edges normal,build --prefix none | cut -d ' ' -f 1,2 | sort -u)
at_most "crates in the default build" "$(wc -l <<<"$crates")" 179
at_most "those that call a C compiler or look for headers" "$(grep -Ec '^(cc|cmake|bindgen|pkg-config) ' <<<"$crates")" 0

cargo package --locked --no-verify --quiet
package=gridstride-$(cargo pkgid | sed 's/.*[#@]//')
at_most "bytes in the package" "$(wc -c <"$CARGO_TARGET_DIR/package/$package.crate")" 2000000
tar -xzf "$CARGO_TARGET_DIR/package/$package.crate" -C "$outside"

cd "$outside"
for source in "--path=$outside/$package" "--git=file://$root"; do
    rm -rf user installed
    cargo new --quiet user
    cat >user/src/main.rs <<'RUST'
fn main() -> gridstride::Result<()> {
    let x = gridstride::Array::from_slice(&gridstride::Device::open("wgpu")?, [2], &[3.0_f32, 4.0]);
    assert_eq!(x.square().sum(..).item::<f32>()?, 25.0);
    Ok(())
}
RUST
    (cd user && cargo add --quiet gridstride "$source" && cargo run --quiet)
    cargo install --quiet --debug --locked --features cli --root installed "$source" gridstride
    [[ $(installed/bin/gridstride eval 'sum(arange(5))' --device opencl) == 10 ]]
    echo "$source works as a dependency and installs"
done
