"""The tests run on the default device, which GRIDSTRIDE_DEVICE names."""

import os

# SciPy reads this when it is imported.
os.environ["SCIPY_ARRAY_API"] = "1"
