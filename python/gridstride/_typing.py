"""What the functions take."""

from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt

from ._native import Array, Device

__all__ = [
    "ArrayLike",
    "Arrays",
    "DType",
    "DTypeLike",
    "DeviceLike",
    "Factors",
    "Int",
    "IntRows",
    "Ints",
    "Real",
    "Reals",
    "named",
]

ArrayLike: TypeAlias = Array | complex | np.generic | npt.NDArray[Any] | Sequence[Any]
Arrays: TypeAlias = Sequence[ArrayLike]
DType: TypeAlias = np.dtype[Any]
DTypeLike: TypeAlias = np.dtype[Any] | type | str
DeviceLike: TypeAlias = Device | str
Factors: TypeAlias = tuple[Array, Array | bool]
Int: TypeAlias = SupportsIndex
Ints: TypeAlias = Int | Sequence[Int]
IntRows: TypeAlias = Int | Sequence[Ints]
Real: TypeAlias = SupportsFloat
Reals: TypeAlias = Real | Sequence[Real] | Sequence[Sequence[Real]]


def named(kind: type, result: Any) -> Any:
    """A result as a named tuple, unless the arguments asked for one array alone."""
    return kind(*result) if isinstance(result, tuple) else result
