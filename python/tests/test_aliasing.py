"""Random views and writes, on our arrays and on NumPy's. GRIDSTRIDE_TEST_PROGRAMS says how many programs."""

import os
from random import Random

import gridstride as xp
import numpy as np
import pytest


def slices(random, shape):
    def one(extent):
        if extent and random.random() < 0.25:
            return random.randrange(-extent, extent)
        ends = [random.choice([None, None, random.randint(-extent - 1, extent + 1)]) for _ in range(2)]
        return slice(*ends, random.choice([None, None, 2, -1, -2]))

    key = [one(extent) for extent in shape[: random.randint(0, len(shape))]]
    if len(shape) < 4 and random.random() < 0.2:
        key.insert(random.randint(0, len(key)), None)
    return (*key, ...)


def picks(random, shape):
    """Index arrays without repeats, or a mask."""
    if not shape or not shape[0]:
        return ...
    if random.random() < 0.5:
        return random.sample(range(shape[0]), random.randint(1, shape[0]))
    return np.array([random.random() < 0.5 for _ in range(np.prod(shape))], bool).reshape(shape)


def derivation(random, x):
    """Something that makes a view or a copy, in either library."""
    key, chosen, order = slices(random, x.shape), picks(random, x.shape), random.sample(range(x.ndim), x.ndim)
    divisor = random.choice([count for count in range(1, x.size + 1) if x.size % count == 0] or [1])
    choices = [
        lambda m, x: x[key],
        lambda m, x: x[key],
        # NumPy leaves the memory order of this copy open, and that decides whether a later reshape is a view.
        lambda m, x: x[chosen].copy("C") if m is np and chosen is not ... else x[chosen],
        lambda m, x: m.permute_dims(x, order),
        lambda m, x: m.reshape(x, (divisor, x.size // divisor)),
        lambda m, x: m.ravel(x),
        lambda m, x: m.squeeze(x),
        lambda m, x: m.asarray(x),
        lambda m, x: x.copy(),
    ]
    if x.ndim:
        choices += [lambda m, x: m.flip(x, axis=order[0]), lambda m, x: m.moveaxis(x, 0, -1)]
    if x.ndim < 4:
        choices.append(lambda m, x: m.expand_dims(x, axis=0))
    return random.choice(choices)


def write(random, arrays):
    """A write to one of the arrays, of a number or of another that may overlap it."""
    target = random.randrange(len(arrays))
    key = random.choice([slices, slices, picks])(random, arrays[target].shape)
    shape, number = arrays[target][key].shape, random.randint(100, 999)
    source = random.choice([None, *(place for place, x in enumerate(arrays) if x.shape == shape)])
    adds = random.random() < 0.4

    def apply(arrays):
        value = number if source is None else arrays[source]
        # NumPy may read what it has just overwritten, as in `x[::2] = x[:4]`. Ours must not, even without a copy.
        value = value.copy() if isinstance(value, np.ndarray) else value
        if adds:
            arrays[target][key] += value
        else:
            arrays[target][key] = value

    return apply


@pytest.mark.parametrize("seed", range(int(os.environ.get("GRIDSTRIDE_TEST_PROGRAMS", "300"))))
def test_writes_show_where_they_do_in_numpy(seed):
    random = Random(seed)
    shape = [random.randint(1, 5) for _ in range(random.randint(1, 3))]
    want = [np.arange(np.prod(shape), dtype=np.int32).reshape(shape)]
    got = [xp.asarray(want[0])]
    for _ in range(25):
        if random.random() < 0.55:
            place = random.randrange(len(want))
            derive = derivation(random, want[place])
            want.append(derive(np, want[place]))
            got.append(derive(xp, got[place]))
        else:
            apply = write(random, want)
            apply(want)
            apply(got)
        # A read runs pending work, so only some are read on the way.
        place = random.randrange(len(want))
        if random.random() < 0.2:
            np.testing.assert_array_equal(got[place], want[place], strict=True)
    for ours, theirs in zip(got, want, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_results_keep_the_values_from_before_a_write():
    x = xp.arange(4)
    doubled, first = x * 2, x[0]
    x[0], x[1] = x[1], x[0]
    assert (x.tolist(), doubled.tolist(), int(first)) == ([1, 0, 2, 3], [0, 2, 4, 6], 0)


@pytest.mark.parametrize(
    "program",
    [
        "total = 0; total += x.sum(); y = total; total += 1",
        "y = x[0, 1]; other = y; other += 1",
        "y = m.zeros(()); other = y; other += 1",
        "x[m.argmax(x[:, 0])][0] = 9; y = x",
        "x[m.asarray(1)][0] = 9; y = x",
        "y = x * 1j; m.real(y)[:] = 5; y.T.imag[1:, ::-1] *= 2; y.real[[1], [0]] = 7",
        "z = x + 1j; y = z.imag[1]; z *= 1j; z.real = 3",
    ],
)
def test_scalars_and_complex_parts(program):
    got, want = ({"m": module, "x": module.arange(6.0).reshape(2, 3)} for module in (xp, np))
    for names in (got, want):
        exec(program, names)  # noqa: S102
    np.testing.assert_array_equal(np.asarray(got["y"]), want["y"], strict=True)


def test_a_write_costs_its_slice():
    x = xp.asarray(np.ones((512, 512), np.float32))
    row, before = x[5], x.device.counters()["bytes_written"]
    for step in range(10):
        row[:4] += step
    assert x[5, :5].tolist() == [46, 46, 46, 46, 1]
    assert x.device.counters()["bytes_written"] - before < 4096


def test_a_failed_write_changes_nothing():
    x = xp.arange(4)
    for key, value, error in [([1, 4], 9, IndexError), (slice(2), [1, 2, 3], ValueError), (4, 0, IndexError)]:
        with pytest.raises(error):
            x[key] = value
    with pytest.raises(ValueError, match="read-only"):
        xp.broadcast_to(x, (2, 4))[...] = 0
    with pytest.raises(TypeError):
        x += 0.5
    assert x.tolist() == [0, 1, 2, 3]
