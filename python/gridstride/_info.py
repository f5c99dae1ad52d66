"""The standard's inspection API."""

from contextlib import suppress
from typing import Any

import numpy as np

from ._native import Device, device_names
from ._standard import isdtype
from ._typing import DeviceLike, DType

__array_api_version__ = "2025.12"


class __array_namespace_info__:
    """What the library and its devices can do."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        """A GPU if there is one, unless `set_default_device` or the variable GRIDSTRIDE_DEVICE names another."""
        return Device()

    def devices(self) -> tuple[Device, ...]:
        """Opens every device that works, and gives them with the best first."""
        devices = []
        for name in device_names():
            with suppress(RuntimeError):
                devices.append(Device(name))
        return tuple(devices)

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        """The widest types that the device has."""
        real, complex_, integer = Device(device)._widest
        return {"real floating": real, "complex floating": complex_, "integral": integer, "indexing": integer}

    def dtypes(self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None) -> dict[str, DType]:
        """The standard's types that the device has. Every device has `float16` too, which is none of those."""
        names = (name for name in Device(device)._dtype_names if name not in ("float16", "bfloat16"))
        return {name: np.dtype(name) for name in names if kind is None or isdtype(name, kind)}
