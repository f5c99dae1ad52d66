"""Derivatives, `vmap`, `compile` and `eval`, over arrays in any nesting of tuples, lists and dictionaries."""

from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

import numpy as np

from . import _native
from ._creation import asarray
from ._declared.core import moveaxis
from ._native import Array
from ._trees import Form, flatten

__all__ = ["compile", "eval", "grad", "jvp", "value_and_grad", "vmap"]

P = ParamSpec("P")
R = TypeVar("R")

# How many forms of its arguments a compiled function remembers.
_MAX_FORMS = 16


def eval(*arrays: Any) -> None:
    """Starts the pending work of these arrays together. A GPU goes on by itself; `Device.synchronize` waits for it."""
    _native.evaluate(flatten(arrays)[1])


def _as_arrays(tree: Any) -> Any:
    """The collection with its Python floats as arrays, so that they have derivatives too."""
    if isinstance(tree, dict):
        return {key: _as_arrays(item) for key, item in tree.items()}
    if isinstance(tree, (tuple, list)):
        items = [_as_arrays(item) for item in tree]
        return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
    if isinstance(tree, int) and not isinstance(tree, bool):
        raise TypeError(f"the integer {tree} has no derivative; give a float, or leave it out of these arguments")
    if not isinstance(tree, (float, complex, np.inexact, np.ndarray, Array, str, bool, type(None))):
        raise TypeError(f"a {type(tree).__name__} has no derivative; keep arrays in tuples, lists and dictionaries")
    return asarray(tree) if isinstance(tree, (float, complex, np.inexact)) else tree


def value_and_grad(
    function: Callable[P, R], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[P, tuple[R, Any]]:
    """A function that gives what `function` does, and its gradient by the arguments at these positions.

    The result must be an array of rank 0, or with `has_aux` a pair of such an array and anything else. The gradient has
    the form of its argument, and with several positions it is a tuple.
    """
    positions = [argnums] if isinstance(argnums, int) else list(argnums)

    @wraps(function)
    def differentiated(*arguments: P.args, **options: P.kwargs) -> tuple[R, Any]:
        if not all(-len(arguments) <= position < len(arguments) for position in positions):
            raise TypeError(f"argnums is {argnums}, but {len(arguments)} arguments were given by position")
        form, x = flatten(tuple(_as_arrays(arguments[position]) for position in positions))
        if not x:
            raise TypeError("there is no array to take a gradient by; use tuples, lists and dictionaries to hold them")

        def flat(watched: list[Array]) -> tuple[Form, list[Array]]:
            given: Any = list(arguments)
            for position, argument in zip(positions, form.filled(watched), strict=True):
                given[position] = argument
            result = function(*given, **options)
            loss = result[0] if has_aux and isinstance(result, (tuple, list)) and len(result) == 2 else result
            if not isinstance(loss, Array) or loss.ndim != 0 or (has_aux and loss is result):
                wanted = "a pair of an array of rank 0 and anything else" if has_aux else "an array of rank 0"
                found = f"one of shape {loss.shape}" if isinstance(loss, Array) else f"a {type(loss).__name__}"
                raise TypeError(f"a gradient needs a function that gives {wanted}, not {found}")
            return flatten(result)

        result, values, slopes = _native.value_and_grad(flat, x)
        gradients = form.filled(slopes)
        return result.filled(values), gradients[0] if isinstance(argnums, int) else gradients

    return differentiated


def grad(function: Callable[P, Any], argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Callable[P, Any]:
    """As `value_and_grad`, for the gradient alone. With `has_aux` it comes in a pair with the second result."""
    both = value_and_grad(function, argnums, has_aux)

    @wraps(function)
    def differentiated(*arguments: P.args, **options: P.kwargs) -> Any:
        value, gradient = both(*arguments, **options)
        return (gradient, value[1]) if has_aux else gradient

    return differentiated


def jvp(function: Callable[..., R], primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[R, R]:
    """What `function(*primals)` gives, and its derivative along `tangents`, in one pass."""
    if not isinstance(primals, (tuple, list)) or not isinstance(tangents, (tuple, list)):
        raise TypeError("`primals` and `tangents` must be tuples, with an item for each argument")
    (form, x), (other, v) = (flatten(_as_arrays(tuple(tree))) for tree in (primals, tangents))
    if form != other:
        raise ValueError("the tangents have other keys or places than the primals")
    result, values, slopes = _native.jvp(lambda watched: flatten(function(*form.filled(watched))), x, v)
    return result.filled(values), result.filled(slopes)


def vmap(function: Callable[P, R], in_axes: int | Sequence[int | None] = 0, out_axes: int = 0) -> Callable[P, R]:
    """A function that applies `function` to each position of an axis of its arguments, and stacks the results.

    `in_axes` is that axis, or one for each argument, where None is for an argument that all positions share. So do those
    that go by keyword. `function` is called once, and each of its operations runs once for the whole batch.
    """

    @wraps(function)
    def mapped(*arguments: P.args, **options: P.kwargs) -> Any:
        axes = [in_axes] * len(arguments) if isinstance(in_axes, int) else list(in_axes)
        if len(axes) != len(arguments):
            raise ValueError(f"in_axes has {len(axes)} items for {len(arguments)} arguments")
        parts = {place: (axis, *flatten(arguments[place])) for place, axis in enumerate(axes) if axis is not None}
        if bare := [place for place, (_, _, arrays) in parts.items() if not arrays and arguments[place] is not None]:
            raise TypeError(f"argument {bare[0]} has no array to map over; make it one, or give it None in in_axes")
        x = [moveaxis(array, axis, 0) if axis else array for axis, _, arrays in parts.values() for array in arrays]

        def flat(members: list[Array]) -> tuple[Form, list[Array]]:
            given: Any = list(arguments)
            remaining = iter(members)
            for place, (_, form, _) in parts.items():
                given[place] = form.filled(remaining)
            return flatten(function(*given, **options))

        result, values, _ = _native.vmap(flat, x)
        return result.filled(moveaxis(value, 0, out_axes) if out_axes else value for value in values)

    return mapped


def compile(function: Callable[P, R]) -> Callable[P, R]:
    """A function that is traced and planned once for each set of shapes, and later only launches its kernels.

    Arguments that are no arrays are part of the plan, so pass a number that changes as an array of rank 0. What
    `function` holds itself stays as it was at the tracing. Reading a value inside is an error.
    """

    @lru_cache(_MAX_FORMS)
    def plans(form: Form) -> _native.Compiled:
        for value in form.fixed_values():
            if not isinstance(value, (type, ModuleType)) and flatten(dict(getattr(value, "__dict__", {})))[1]:
                raise TypeError(f"the arrays in a {type(value).__name__} would stay as they are now")
        return _native.Compiled()

    @wraps(function)
    def compiled(*arguments: P.args, **options: P.kwargs) -> Any:
        form, x = flatten((arguments, options))

        def flat(stand_ins: list[Array]) -> tuple[Form, list[Array]]:
            given, named = form.filled(stand_ins)
            return flatten(function(*given, **named))

        try:
            plan = plans(form)
        except TypeError as error:
            raise TypeError(f"a compiled function takes arrays, collections of them and hashable values: {error}") from None
        result, values, _ = plan.call(flat, x)
        return result.filled(values)

    return compiled
