"""Nested tuples, lists and dictionaries of arrays, taken apart and put together."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._creation import asarray
from ._native import Array, device_among


@dataclass(frozen=True)
class Form:
    """A collection without its arrays. Forms are equal if their collections differ only in those."""

    kind: type
    items: tuple["Form", ...] = ()
    # A dictionary's keys, or a value that is no array.
    fixed: Hashable = None
    # A dictionary's keys as they were ordered.
    order: tuple[Hashable, ...] = field(default=(), compare=False)

    def fixed_values(self) -> Iterator[Hashable]:
        yield self.fixed
        for item in self.items:
            yield from item.fixed_values()

    def filled(self, arrays: Iterable[Array]) -> Any:
        return self._filled(iter(arrays))

    def _filled(self, arrays: Iterator[Array]) -> Any:
        if self.kind is Array:
            return next(arrays)
        items = [item._filled(arrays) for item in self.items]
        if issubclass(self.kind, dict):
            by_key = dict(zip(_sorted(self.order), items, strict=True))
            return {key: by_key[key] for key in self.order}
        if issubclass(self.kind, (tuple, list)):
            return self.kind(*items) if hasattr(self.kind, "_fields") else self.kind(items)
        return self.fixed


_ARRAY = Form(Array)


def _sorted(keys: Iterable[Hashable]) -> tuple[Hashable, ...]:
    """An order that does not depend on how a dictionary was built."""
    return tuple(sorted(keys, key=repr))


def _form(node: Any, found: list[Any]) -> Form:
    """Adds the arrays to `found`. A closure that called itself would be a cycle, and hold them until Python collects it."""
    if isinstance(node, (Array, np.ndarray)):
        found.append(node)
        return _ARRAY
    if isinstance(node, dict):
        keys = _sorted(node)
        return Form(dict, tuple(_form(node[key], found) for key in keys), keys, tuple(node))
    if isinstance(node, (tuple, list)):
        return Form(type(node), tuple(_form(item, found) for item in node))
    return Form(type(node), fixed=node)


def flatten(tree: Any) -> tuple[Form, list[Array]]:
    """The form of a collection, and its arrays. Those of NumPy are uploaded."""
    found: list[Any] = []
    form, device = _form(tree, found), device_among(found)
    return form, [x if isinstance(x, Array) else asarray(x, device=device) for x in found]
