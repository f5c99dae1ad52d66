#!/usr/bin/env bash
# Builds the Python package's wheel, and uses it in a new environment outside the checkout, where no driver is found.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT

python3 -m venv "$outside/venv"
pip=("$outside/venv/bin/pip" --quiet --disable-pip-version-check)
"${pip[@]}" wheel --no-deps --wheel-dir "$outside" ./python
wheel=$(echo "$outside"/gridstride-*-abi3-*.whl)
echo "${wheel##*/}: $(wc -c <"$wheel") bytes, of at most 20000000"
(($(wc -c <"$wheel") <= 20000000))
"${pip[@]}" install "$wheel"

env -i -C "$outside" VK_ICD_FILENAMES=/dev/null OCL_ICD_VENDORS=/dev/null venv/bin/python - <<'PYTHON'
from pathlib import Path
import gridstride as xp

x = xp.linalg.solve(2 * xp.eye(2), xp.arange(2))
assert (x.device.name, x.tolist()) == ("cpu", [0, 0.5])
assert all(Path(xp.__file__).with_name(name).exists() for name in ("py.typed", "_native.pyi"))
print(f"gridstride {xp.__version__} works on {x.device.description}")
PYTHON
