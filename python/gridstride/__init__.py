"""NumPy-style arrays on any GPU, with the Python Array API standard.

>>> import gridstride as xp
>>> x = xp.linspace(0, 1, 5)
>>> float(xp.sum(x * x))
1.875

The repository's docs/python.md is the manual.
"""

import os as _os
from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from . import _methods, _native
from . import fft as fft
from . import linalg as linalg
from ._creation import *
from ._declared.core import *
from ._dtypes import *
from ._info import __array_api_version__ as __array_api_version__
from ._info import __array_namespace_info__ as __array_namespace_info__
from ._native import Array as Array
from ._native import Device as Device
from ._native import explain as explain
from ._native import may_share_memory as may_share_memory
from ._native import result_type as result_type
from ._native import set_default_device as set_default_device
from ._standard import *
from ._transforms import *
from ._wgsl import WgslFunction as WgslFunction

__version__ = _native.VERSION
newaxis = None

_methods.install()
if hasattr(_os, "register_at_fork"):
    _os.register_at_fork(after_in_child=_native.after_fork)
