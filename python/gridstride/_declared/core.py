# Written by python/tools/generate.py from the functions' declarations.

from typing import Any, Literal, NamedTuple

from .._native import Array, call
from .._typing import *

__all__ = ["abs", "absolute", "acos", "acosh", "add", "all", "allclose", "amax", "amin", "angle", "any", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "argmax", "argmin", "argpartition", "argsort", "argwhere", "around", "asin", "asinh", "atan", "atan2", "atanh", "attention", "average", "avg_pool2d", "bernoulli", "bincount", "bitcast", "bitwise_and", "bitwise_invert", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "bottom_k", "broadcast_shapes", "broadcast_to", "categorical", "cbrt", "ceil", "choice", "clip", "column_stack", "complex", "concat", "concatenate", "conj", "conjugate", "conv1d", "conv2d", "conv3d", "conv_transpose2d", "convolve", "copysign", "corrcoef", "correlate", "cos", "cosh", "count_nonzero", "cov", "cross", "cross_entropy", "cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "deg2rad", "degrees", "dequantize", "diag", "diagonal", "diff", "digamma", "digitize", "divide", "dot", "dropout", "dynamic_slice", "einsum", "empty", "equal", "erf", "erfc", "erfinv", "exp", "exp2", "expand_dims", "expm1", "exponential", "fast_gaus", "fast_tanh", "finfo", "flatnonzero", "flip", "floor", "fmod", "gammaln", "gasu", "gatu", "gaus", "gelu", "gelu_sigmoid", "gelu_tanh", "gradient", "greater", "greater_equal", "histogram", "histogram2d", "hstack", "hypot", "identity", "idy", "iinfo", "index_add", "index_max", "index_min", "index_put", "integers", "interp", "invert", "isclose", "isfinite", "isin", "isinf", "isnan", "kron", "layer_norm", "leaky_relu", "left_shift", "less", "less_equal", "lgamma", "linspace", "ln", "log", "log10", "log1p", "log2", "log_softmax", "logaddexp", "logcumsumexp", "logical_and", "logical_not", "logical_or", "logical_xor", "logspace", "logsumexp", "map_coordinates", "matmul", "matrix_norm", "matrix_transpose", "max", "max_pool2d", "maximum", "mean", "median", "meshgrid", "min", "minimum", "mod", "moveaxis", "multiply", "nan_to_num", "nanargmax", "nanargmin", "nanmax", "nanmean", "nanmedian", "nanmin", "nanpercentile", "nanprod", "nanquantile", "nanstd", "nansum", "nanvar", "negative", "nextafter", "nonzero", "norm", "normal", "not_equal", "ones", "outer", "pad", "partition", "percentile", "permutation", "permute_dims", "polyval", "positive", "pow", "power", "prod", "ptp", "quad", "quantile", "quantize", "quantized_matmul", "rad2deg", "radians", "reciprocal", "relu", "remainder", "repeat", "resize", "right_shift", "rms_norm", "roll", "rope", "rot90", "round", "sample_logits", "searchsorted", "searchsorted_right", "segment_sum", "selu", "set_dynamic_slice", "sig", "sigmoid", "sign", "signbit", "silu", "sin", "sinc", "sinh", "sliding_window_view", "softmax", "softplus", "softsign", "sort", "split", "split_seed", "sqrt", "square", "squeeze", "stack", "stop_gradient", "subtract", "sum", "swapaxes", "take", "take_along_axis", "tan", "tanh", "tensordot", "tile", "top_k", "trace", "transpose", "trapezoid", "tril", "triu", "true_divide", "trunc", "uniform", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values", "unstack", "vecdot", "vector_norm", "vstack", "zeros"]


def add(a: ArrayLike, b: ArrayLike) -> Array:
    """The sum, as `a + b`."""
    return call("add", a, b)


def subtract(a: ArrayLike, b: ArrayLike) -> Array:
    """The difference, as `a - b`."""
    return call("subtract", a, b)


def multiply(a: ArrayLike, b: ArrayLike) -> Array:
    """The product, as `a * b`."""
    return call("multiply", a, b)


def divide(a: ArrayLike, b: ArrayLike) -> Array:
    """The quotient in a float type, as `a / b`."""
    return call("divide", a, b)


def remainder(a: ArrayLike, b: ArrayLike) -> Array:
    """The remainder with the sign of `b`, as `a % b`."""
    return call("remainder", a, b)


def negative(a: ArrayLike) -> Array:
    """The opposite, as `-a`."""
    return call("negative", a)


def bitwise_and(a: ArrayLike, b: ArrayLike) -> Array:
    """The bits that both have, as `a & b`."""
    return call("bitwise_and", a, b)


def bitwise_or(a: ArrayLike, b: ArrayLike) -> Array:
    """The bits that either has, as `a | b`."""
    return call("bitwise_or", a, b)


def bitwise_xor(a: ArrayLike, b: ArrayLike) -> Array:
    """The bits that differ, as `a ^ b`."""
    return call("bitwise_xor", a, b)


def invert(a: ArrayLike) -> Array:
    """The other bits, or the other truth value, as `~a`."""
    return call("invert", a)


def left_shift(a: ArrayLike, b: ArrayLike) -> Array:
    """The bits moved up, as `a << b`."""
    return call("left_shift", a, b)


def right_shift(a: ArrayLike, b: ArrayLike) -> Array:
    """The bits moved down, as `a >> b`."""
    return call("right_shift", a, b)


def equal(a: ArrayLike, other: ArrayLike) -> Array:
    """`==`, element by element."""
    return call("equal", a, other)


def less(a: ArrayLike, other: ArrayLike) -> Array:
    """`<`, element by element."""
    return call("less", a, other)


def less_equal(a: ArrayLike, other: ArrayLike) -> Array:
    """`<=`, element by element."""
    return call("less_equal", a, other)


def not_equal(a: ArrayLike, other: ArrayLike) -> Array:
    """`!=`, element by element."""
    return call("not_equal", a, other)


def greater(a: ArrayLike, other: ArrayLike) -> Array:
    """`>`, element by element."""
    return call("greater", a, other)


def greater_equal(a: ArrayLike, other: ArrayLike) -> Array:
    """`>=`, element by element."""
    return call("greater_equal", a, other)


def positive(a: ArrayLike) -> Array:
    """The number itself, as `+a`."""
    return call("positive", a)


def logical_and(a: ArrayLike, other: ArrayLike) -> Array:
    """Where neither is zero."""
    return call("logical_and", a, other)


def logical_or(a: ArrayLike, other: ArrayLike) -> Array:
    """Where either is not zero."""
    return call("logical_or", a, other)


def logical_xor(a: ArrayLike, other: ArrayLike) -> Array:
    """Where exactly one is not zero."""
    return call("logical_xor", a, other)


def logical_not(a: ArrayLike) -> Array:
    """Where it is zero."""
    return call("logical_not", a)


def abs(a: ArrayLike) -> Array:
    """The absolute value, or a complex number's magnitude. That of the lowest signed integer wraps."""
    return call("abs", a)


def sign(a: ArrayLike) -> Array:
    """-1, 0 or 1, or NaN. A complex number is divided by its magnitude."""
    return call("sign", a)


def sqrt(a: ArrayLike) -> Array:
    """The square root."""
    return call("sqrt", a)


def cbrt(a: ArrayLike) -> Array:
    """The cube root."""
    return call("cbrt", a)


def square(x: ArrayLike) -> Array:
    """`x * x`."""
    return call("square", x)


def reciprocal(x: ArrayLike) -> Array:
    """`1 / x`, in a float type."""
    return call("reciprocal", x)


def radians(x: ArrayLike) -> Array:
    """Degrees as radians."""
    return call("radians", x)


def degrees(x: ArrayLike) -> Array:
    """Radians as degrees."""
    return call("degrees", x)


def exp2(x: ArrayLike) -> Array:
    """2 to the power of each element."""
    return call("exp2", x)


def exp(a: ArrayLike) -> Array:
    """The exponential function."""
    return call("exp", a)


def expm1(a: ArrayLike) -> Array:
    """The exponential function less 1, accurate near 0."""
    return call("expm1", a)


def log(a: ArrayLike) -> Array:
    """The natural logarithm."""
    return call("log", a)


def log1p(a: ArrayLike) -> Array:
    """The logarithm of 1 more than each element, accurate near 0."""
    return call("log1p", a)


def log2(a: ArrayLike) -> Array:
    """The logarithm to base 2."""
    return call("log2", a)


def log10(a: ArrayLike) -> Array:
    """The logarithm to base 10."""
    return call("log10", a)


def sin(a: ArrayLike) -> Array:
    """The sine."""
    return call("sin", a)


def cos(a: ArrayLike) -> Array:
    """The cosine."""
    return call("cos", a)


def tan(a: ArrayLike) -> Array:
    """The tangent."""
    return call("tan", a)


def asin(a: ArrayLike) -> Array:
    """The inverse sine."""
    return call("asin", a)


def acos(a: ArrayLike) -> Array:
    """The inverse cosine."""
    return call("acos", a)


def atan(a: ArrayLike) -> Array:
    """The inverse tangent."""
    return call("atan", a)


def atan2(y: ArrayLike, x: ArrayLike) -> Array:
    """The angle of the point with these heights and this `x`."""
    return call("atan2", y, x)


def sinh(a: ArrayLike) -> Array:
    """The hyperbolic sine."""
    return call("sinh", a)


def cosh(a: ArrayLike) -> Array:
    """The hyperbolic cosine."""
    return call("cosh", a)


def tanh(a: ArrayLike) -> Array:
    """The hyperbolic tangent."""
    return call("tanh", a)


def asinh(a: ArrayLike) -> Array:
    """The inverse hyperbolic sine."""
    return call("asinh", a)


def acosh(a: ArrayLike) -> Array:
    """The inverse hyperbolic cosine."""
    return call("acosh", a)


def atanh(a: ArrayLike) -> Array:
    """The inverse hyperbolic tangent."""
    return call("atanh", a)


def erf(a: ArrayLike) -> Array:
    """The error function."""
    return call("erf", a)


def floor(x: ArrayLike) -> Array:
    """Rounds down."""
    return call("floor", x)


def ceil(x: ArrayLike) -> Array:
    """Rounds up."""
    return call("ceil", x)


def trunc(x: ArrayLike) -> Array:
    """Rounds toward zero."""
    return call("trunc", x)


def isnan(a: ArrayLike) -> Array:
    """Which elements are NaN."""
    return call("isnan", a)


def isinf(a: ArrayLike) -> Array:
    """Which elements are infinite."""
    return call("isinf", a)


def isfinite(a: ArrayLike) -> Array:
    """Which elements are neither NaN nor infinite."""
    return call("isfinite", a)


def signbit(a: ArrayLike) -> Array:
    """Which elements have their sign bit set, as -0 has."""
    return call("signbit", a)


def maximum(a: ArrayLike, other: ArrayLike) -> Array:
    """The larger of each pair, or NaN if either is."""
    return call("maximum", a, other)


def minimum(a: ArrayLike, other: ArrayLike) -> Array:
    """The smaller of each pair, or NaN if either is."""
    return call("minimum", a, other)


def fmod(a: ArrayLike, divisor: ArrayLike) -> Array:
    """The remainder with the dividend's sign. `%` gives that with the divisor's."""
    return call("fmod", a, divisor)


def hypot(x: ArrayLike, y: ArrayLike) -> Array:
    """`sqrt(x² + y²)`, without overflow on the way."""
    return call("hypot", x, y)


def logaddexp(x: ArrayLike, y: ArrayLike) -> Array:
    """`log(e^x + e^y)`, without overflow on the way."""
    return call("logaddexp", x, y)


def copysign(a: ArrayLike, sign: ArrayLike) -> Array:
    """The same magnitudes, with the signs of `sign`."""
    return call("copysign", a, sign)


def sinc(x: ArrayLike) -> Array:
    """`sin(πx) / (πx)`, which is 1 at 0."""
    return call("sinc", x)


def erfc(a: ArrayLike) -> Array:
    """`1 - erf(x)`, accurate where that is small."""
    return call("erfc", a)


def erfinv(x: ArrayLike) -> Array:
    """The inverse of `erf`."""
    return call("erfinv", x)


def lgamma(a: ArrayLike) -> Array:
    """The logarithm of the magnitude of the gamma function."""
    return call("lgamma", a)


def digamma(x: ArrayLike) -> Array:
    """The derivative of `lgamma`."""
    return call("digamma", x)


def relu(x: ArrayLike) -> Array:
    """`max(x, 0)`."""
    return call("relu", x)


def sigmoid(x: ArrayLike) -> Array:
    """`1 / (1 + e^-x)`."""
    return call("sigmoid", x)


def silu(x: ArrayLike) -> Array:
    """`x * sigmoid(x)`."""
    return call("silu", x)


def selu(x: ArrayLike) -> Array:
    """The scaled exponential linear unit."""
    return call("selu", x)


def gelu(x: ArrayLike) -> Array:
    """`x` times the standard normal distribution function of `x`."""
    return call("gelu", x)


def gelu_tanh(x: ArrayLike) -> Array:
    """The approximation of `gelu` through `tanh`."""
    return call("gelu_tanh", x)


def gelu_sigmoid(x: ArrayLike) -> Array:
    """`x * sigmoid(1.702 * x)`."""
    return call("gelu_sigmoid", x)


def softplus(x: ArrayLike) -> Array:
    """`log(1 + e^x)`."""
    return call("softplus", x)


def softsign(x: ArrayLike) -> Array:
    """`x / (1 + |x|)`."""
    return call("softsign", x)


def gaus(x: ArrayLike) -> Array:
    """`e^(-x²)`."""
    return call("gaus", x)


def fast_gaus(x: ArrayLike) -> Array:
    """`1 / (1 + x²)`."""
    return call("fast_gaus", x)


def fast_tanh(x: ArrayLike) -> Array:
    """`x / sqrt(1 + x²)`."""
    return call("fast_tanh", x)


def gatu(x: ArrayLike) -> Array:
    """`tanh(x³)`."""
    return call("gatu", x)


def gasu(x: ArrayLike) -> Array:
    """`x³ / (1 + |x³|)`."""
    return call("gasu", x)


def idy(x: ArrayLike) -> Array:
    """The identity."""
    return call("idy", x)


def conj(z: ArrayLike) -> Array:
    """The complex conjugate."""
    return call("conj", z)


def angle(z: ArrayLike) -> Array:
    """The angle from the positive real axis, between −π and π."""
    return call("angle", z)


def complex(re: ArrayLike, im: ArrayLike) -> Array:
    """The complex numbers with these real and imaginary parts."""
    return call("complex", re, im)


def pow(a: ArrayLike, exponent: ArrayLike) -> Array:
    """Raises to a power. A negative integer power is an error for a literal, and rounds toward zero for an array."""
    return call("pow", a, exponent)


def round(x: ArrayLike, decimals: Int = 0) -> Array:
    """Rounds to so many decimal places, and ties to even. Only floats take a negative number."""
    return call("round", x, decimals)


def clip(x: ArrayLike, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
    """Limits the elements on one side or both."""
    return call("clip", x, min, max)


def leaky_relu(x: ArrayLike, slope: ArrayLike = 0.01) -> Array:
    """`x` where it is not negative, and `slope * x` elsewhere."""
    return call("leaky_relu", x, slope)


def nan_to_num(x: ArrayLike, *, nan: Real = 0.0, posinf: Real | None = None, neginf: Real | None = None) -> Array:
    """Replaces NaN and the infinities, by default with 0 and the largest finite numbers."""
    return call("nan_to_num", x, nan, posinf, neginf)


def bitcast(x: ArrayLike, dtype: DTypeLike) -> Array:
    """The same bits as another type of that size."""
    return call("bitcast", x, dtype)


def nextafter(x: ArrayLike, towards: ArrayLike) -> Array:
    """The next float after `x`, in the direction of `towards`."""
    return call("nextafter", x, towards)


def ln(a: ArrayLike) -> Array:
    """Another name for `log`."""
    return call("ln", a)


def sig(x: ArrayLike) -> Array:
    """Another name for `sigmoid`."""
    return call("sig", x)


def quad(x: ArrayLike) -> Array:
    """Another name for `square`."""
    return call("quad", x)


def isclose(a: ArrayLike, b: ArrayLike, rtol: Real = 1e-5, atol: Real = 1e-8, equal_nan: bool = False) -> Array:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`, element by element."""
    return call("isclose", a, b, rtol, atol, equal_nan)


def allclose(a: ArrayLike, b: ArrayLike, rtol: Real = 1e-5, atol: Real = 1e-8, equal_nan: bool = False) -> Array:
    """Whether `isclose` holds everywhere."""
    return call("allclose", a, b, rtol, atol, equal_nan)


def zeros(shape: Ints, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Zeros."""
    return call("zeros", shape, dtype, device=device)


def ones(shape: Ints, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Ones."""
    return call("ones", shape, dtype, device=device)


def linspace(start: ArrayLike, stop: ArrayLike, num: Int = 50, endpoint: bool = True, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> Array:
    """Evenly spaced numbers. Between two arrays, they run along a new first axis."""
    return call("linspace", start, stop, num, endpoint, dtype, device=device)


def logspace(start: ArrayLike, stop: ArrayLike, num: Int = 50, endpoint: bool = True, base: Real = 10.0, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """`base` to the power of each number of `linspace`."""
    return call("logspace", start, stop, num, endpoint, base, dtype, device=device)


def identity(n: Int, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """The square matrix with ones on its diagonal."""
    return call("identity", n, dtype, device=device)


def uniform(shape: Ints, seed: Int, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Random numbers in [0, 1), which have the same bits on every device."""
    return call("uniform", shape, seed, dtype, device=device)


def normal(shape: Ints, seed: Int, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Random numbers with mean 0 and variance 1."""
    return call("normal", shape, seed, dtype, device=device)


def integers(low: Int, high: Int, shape: Ints, seed: Int, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Random integers from `low` up to but not including `high`, which are the same on every device."""
    return call("integers", low, high, shape, seed, dtype, device=device)


def bernoulli(p: ArrayLike, shape: Ints, seed: Int, *, device: DeviceLike | None = None) -> Array:
    """Random truth values, which are true with the probability `p`."""
    return call("bernoulli", p, shape, seed, device=device)


def exponential(shape: Ints, seed: Int, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Random waiting times with mean 1."""
    return call("exponential", shape, seed, dtype, device=device)


def categorical(logits: ArrayLike, seed: Int, shape: Ints | None = None, *, device: DeviceLike | None = None) -> Array:
    """Random classes, by the softmax of the last axis. By default there is one for each row."""
    return call("categorical", logits, seed, shape, device=device)


def permutation(x: ArrayLike, seed: Int, axis: Int = 0, *, device: DeviceLike | None = None) -> Array:
    """An array shuffled along an axis, or for a number, the integers below it."""
    return call("permutation", x, seed, axis, device=device)


def choice(a: ArrayLike, shape: Ints, seed: Int, replace: bool = True, p: ArrayLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Random rows of an array, or integers below a number. The weights `p` need not sum to 1."""
    return call("choice", a, shape, seed, replace, p, device=device)


def split_seed(seed: Int, count: Int = 2, *, device: DeviceLike | None = None) -> tuple[int, ...]:
    """A tuple of seeds whose random numbers are independent."""
    return call("split_seed", seed, count, device=device)


def permute_dims(x: ArrayLike, axes: Ints | None = None) -> Array:
    """The axes in another order, by default the reverse."""
    return call("permute_dims", x, axes)


def matrix_transpose(x: ArrayLike) -> Array:
    """Swaps the last two axes."""
    return call("matrix_transpose", x)


def flip(x: ArrayLike, axis: Ints | None = None) -> Array:
    """Reverses these axes, by default all."""
    return call("flip", x, axis)


def broadcast_to(x: ArrayLike, shape: Ints) -> Array:
    """Repeats the array to fill a shape, without a copy."""
    return call("broadcast_to", x, shape)


def expand_dims(x: ArrayLike, axis: Ints) -> Array:
    """Adds axes of extent 1."""
    return call("expand_dims", x, axis)


def squeeze(x: ArrayLike, axis: Ints | None = None) -> Array:
    """Removes axes of extent 1, by default all."""
    return call("squeeze", x, axis)


def diagonal(x: ArrayLike, offset: Int = 0, axis1: Int = 0, axis2: Int = 1) -> Array:
    """The elements `[i, i + offset]` of two axes, along a new last axis."""
    return call("diagonal", x, offset, axis1, axis2)


def sliding_window_view(x: ArrayLike, window_shape: Ints, axis: Ints | None = None) -> Array:
    """Every window of this shape, along new last axes."""
    return call("sliding_window_view", x, window_shape, axis)


def stop_gradient(x: ArrayLike) -> Array:
    """The same array, as a constant for derivatives."""
    return call("stop_gradient", x)


def concat(arrays: Arrays, axis: Int | None = 0) -> Array:
    """Joins arrays along an axis. With `None` for that, they are flattened first."""
    return call("concat", arrays, axis)


def stack(arrays: Arrays, axis: Int | None = 0) -> Array:
    """Joins arrays of one shape along a new axis."""
    return call("stack", arrays, axis)


def vstack(arrays: Arrays) -> Array:
    """Joins arrays along their first axis, with a vector as one row."""
    return call("vstack", arrays)


def hstack(arrays: Arrays) -> Array:
    """Joins arrays along their second axis, or vectors end to end."""
    return call("hstack", arrays)


def column_stack(arrays: Arrays) -> Array:
    """Joins arrays along their second axis, with a vector as one column."""
    return call("column_stack", arrays)


def roll(x: ArrayLike, shift: Ints, axis: Ints | None = None) -> Array:
    """Moves the elements up these axes, or through the flattened array. Those that leave come back at the start."""
    return call("roll", x, shift, axis)


def pad(x: ArrayLike, pad_width: IntRows, mode: Literal['constant', 'edge', 'reflect', 'symmetric', 'wrap'] = 'constant', *, constant_values: ArrayLike | None = None) -> Array:
    """Adds elements before and after each axis: zeros or other constants, or by `'edge'`, `'reflect'`, `'symmetric'` or `'wrap'`."""
    return call("pad", x, pad_width, mode, constant_values)


def split(x: ArrayLike, indices_or_sections: Ints, axis: Int = 0) -> tuple[Array, ...]:
    """Cuts an axis into equal parts, or before each position of a list. It gives a tuple."""
    return call("split", x, indices_or_sections, axis)


def unstack(x: ArrayLike, axis: Int = 0) -> tuple[Array, ...]:
    """A tuple of the slices at each position of an axis."""
    return call("unstack", x, axis)


def tile(x: ArrayLike, reps: Ints) -> Array:
    """Copies of the whole array side by side, so many along each axis."""
    return call("tile", x, reps)


def repeat(x: ArrayLike, repeats: Int | ArrayLike, axis: Int | None = None) -> Array:
    """Each position of an axis several times in a row. With a count for each, it waits for their sum."""
    return call("repeat", x, repeats, axis)


def tril(x: ArrayLike, k: Int = 0) -> Array:
    """The lower triangle of the last two axes, up to the diagonal `k`."""
    return call("tril", x, k)


def triu(x: ArrayLike, k: Int = 0) -> Array:
    """The upper triangle of the last two axes, from the diagonal `k`."""
    return call("triu", x, k)


def diag(x: ArrayLike, k: Int = 0) -> Array:
    """Of a vector, the matrix that has it on the diagonal `k`. Of a matrix, that diagonal."""
    return call("diag", x, k)


def trace(x: ArrayLike, offset: Int = 0, axis1: Int = 0, axis2: Int = 1) -> Array:
    """The sum of a `diagonal`."""
    return call("trace", x, offset, axis1, axis2)


def swapaxes(x: ArrayLike, axis1: Int, axis2: Int) -> Array:
    """Swaps two axes."""
    return call("swapaxes", x, axis1, axis2)


def moveaxis(x: ArrayLike, source: Ints, destination: Ints) -> Array:
    """Moves some axes to new places. The others keep their order."""
    return call("moveaxis", x, source, destination)


def rot90(x: ArrayLike, k: Int = 1, axes: Ints = (0, 1)) -> Array:
    """Turns by `k` quarters, from the first of two axes towards the second."""
    return call("rot90", x, k, axes)


def meshgrid(*arrays: ArrayLike, indexing: Literal['xy', 'ij'] = 'xy', sparse: bool = False) -> tuple[Array, ...]:
    """A tuple with the coordinates of every point of the grid that some vectors span."""
    return call("meshgrid", arrays, indexing, sparse)


def broadcast_shapes(*shapes: Ints) -> tuple[int, ...]:
    """The shape to which all of these broadcast."""
    return call("broadcast_shapes", shapes)


def sum(x: ArrayLike, axis: Ints | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """The sum, added pairwise."""
    return call("sum", x, axis, dtype, keepdims)


def prod(x: ArrayLike, axis: Ints | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """The product."""
    return call("prod", x, axis, dtype, keepdims)


def min(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The smallest element, or NaN if there is one."""
    return call("min", x, axis, keepdims)


def max(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The largest element, or NaN if there is one."""
    return call("max", x, axis, keepdims)


def argmin(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first smallest element, among the reduced axes."""
    return call("argmin", x, axis, keepdims)


def argmax(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first largest element, among the reduced axes."""
    return call("argmax", x, axis, keepdims)


def any(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """Whether any element is not zero."""
    return call("any", x, axis, keepdims)


def all(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """Whether no element is zero."""
    return call("all", x, axis, keepdims)


def mean(x: ArrayLike, axis: Ints | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """The mean."""
    return call("mean", x, axis, dtype, keepdims)


def logsumexp(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """`log(sum(exp(x)))`, without overflow on the way."""
    return call("logsumexp", x, axis, keepdims)


def softmax(x: ArrayLike, axis: Ints = -1) -> Array:
    """`exp(x)`, scaled to sum to 1 over these axes."""
    return call("softmax", x, axis)


def log_softmax(x: ArrayLike, axis: Ints = -1) -> Array:
    """The logarithm of `softmax`, without underflow on the way."""
    return call("log_softmax", x, axis)


def norm(x: ArrayLike, ord: Real | Literal['fro', 'nuc'] | None = None, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """As `numpy.linalg.norm`."""
    return call("norm", x, ord, axis, keepdims)


def matrix_norm(x: ArrayLike, ord: Real | Literal['fro', 'nuc'] = 'fro', keepdims: bool = False) -> Array:
    """That norm of the matrices in the last two axes."""
    return call("matrix_norm", x, ord, keepdims)


def vector_norm(x: ArrayLike, ord: Real = 2, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)`, over any axes."""
    return call("vector_norm", x, ord, axis, keepdims)


def layer_norm(x: ArrayLike, weight: ArrayLike | None = None, bias: ArrayLike | None = None, eps: Real = 1e-5, axis: Ints = -1) -> Array:
    """`(x - mean) / sqrt(var + eps) * weight + bias`."""
    return call("layer_norm", x, weight, bias, eps, axis)


def rms_norm(x: ArrayLike, weight: ArrayLike | None = None, eps: Real = 1e-6, axis: Ints = -1) -> Array:
    """`x / sqrt(mean(x ** 2) + eps) * weight`."""
    return call("rms_norm", x, weight, eps, axis)


def count_nonzero(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The number of elements that are not zero."""
    return call("count_nonzero", x, axis, keepdims)


def ptp(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The largest element less the smallest."""
    return call("ptp", x, axis, keepdims)


def average(x: ArrayLike, axis: Ints | None = None, weights: ArrayLike | None = None, *, keepdims: bool = False) -> Array:
    """The mean with weights."""
    return call("average", x, axis, weights, keepdims)


def cov(x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, bias: bool = False, ddof: Int | None = None) -> Array:
    """The covariance of each row with each row, or with `rowvar=False` of the columns."""
    return call("cov", x, y, rowvar, bias, ddof)


def corrcoef(x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True) -> Array:
    """Pearson's correlations, arranged as by `cov`."""
    return call("corrcoef", x, y, rowvar)


def nansum(x: ArrayLike, axis: Ints | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """The sum of the elements that are not NaN."""
    return call("nansum", x, axis, dtype, keepdims)


def nanprod(x: ArrayLike, axis: Ints | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """The product of the elements that are not NaN."""
    return call("nanprod", x, axis, dtype, keepdims)


def nanmean(x: ArrayLike, axis: Ints | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """The mean of the elements that are not NaN."""
    return call("nanmean", x, axis, dtype, keepdims)


def nanvar(x: ArrayLike, axis: Ints | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False, ddof: Int = 0) -> Array:
    """The variance of the elements that are not NaN."""
    return call("nanvar", x, axis, dtype, keepdims, ddof)


def nanstd(x: ArrayLike, axis: Ints | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False, ddof: Int = 0) -> Array:
    """The square root of `nanvar`."""
    return call("nanstd", x, axis, dtype, keepdims, ddof)


def nanmin(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The smallest element that is not NaN."""
    return call("nanmin", x, axis, keepdims)


def nanmax(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The largest element that is not NaN."""
    return call("nanmax", x, axis, keepdims)


def nanargmin(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first smallest element that is not NaN. There must be one."""
    return call("nanargmin", x, axis, keepdims)


def nanargmax(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first largest element that is not NaN. There must be one."""
    return call("nanargmax", x, axis, keepdims)


def cumsum(x: ArrayLike, axis: Int | None = None, dtype: DTypeLike | None = None) -> Array:
    """The running sum along an axis, or through the flattened array."""
    return call("cumsum", x, axis, dtype)


def cumprod(x: ArrayLike, axis: Int | None = None, dtype: DTypeLike | None = None) -> Array:
    """The running product along an axis, or through the flattened array."""
    return call("cumprod", x, axis, dtype)


def cumulative_sum(x: ArrayLike, *, axis: Int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False) -> Array:
    """`cumsum`, which can start with 0. Only a vector needs no `axis`."""
    return call("cumulative_sum", x, axis, dtype, include_initial)


def cumulative_prod(x: ArrayLike, *, axis: Int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False) -> Array:
    """`cumprod`, which can start with 1. Only a vector needs no `axis`."""
    return call("cumulative_prod", x, axis, dtype, include_initial)


def logcumsumexp(x: ArrayLike, axis: Int | None = None) -> Array:
    """`log(cumsum(exp(x)))`, without overflow or underflow on the way."""
    return call("logcumsumexp", x, axis)


def sort(x: ArrayLike, axis: Int | None = -1, kind: Literal['stable', 'quicksort', 'mergesort', 'heapsort'] = 'stable', *, stable: bool = True, descending: bool = False) -> Array:
    """The elements in ascending order, with NaN last. Every `kind` is stable."""
    return call("sort", x, axis, kind, stable, descending)


def argsort(x: ArrayLike, axis: Int | None = -1, kind: Literal['stable', 'quicksort', 'mergesort', 'heapsort'] = 'stable', *, stable: bool = True, descending: bool = False) -> Array:
    """The indices of the elements that `sort` gives."""
    return call("argsort", x, axis, kind, stable, descending)


class TopKResult(NamedTuple):
    values: Array
    indices: Array


def top_k(x: ArrayLike, k: Int, axis: Int | None = -1) -> TopKResult:
    """A tuple of the `k` largest elements and their indices, largest first. NaN comes before all."""
    return named(TopKResult, call("top_k", x, k, axis))


class BottomKResult(NamedTuple):
    values: Array
    indices: Array


def bottom_k(x: ArrayLike, k: Int, axis: Int | None = -1) -> BottomKResult:
    """A tuple of the `k` smallest elements and their indices, smallest first."""
    return named(BottomKResult, call("bottom_k", x, k, axis))


def partition(x: ArrayLike, kth: Ints, axis: Int | None = -1) -> Array:
    """An order in which the `kth` element is in its sorted place. It is that of `sort`."""
    return call("partition", x, kth, axis)


def argpartition(x: ArrayLike, kth: Ints, axis: Int | None = -1) -> Array:
    """The indices of the elements that `partition` gives."""
    return call("argpartition", x, kth, axis)


def searchsorted(x: ArrayLike, v: ArrayLike, side: Literal['left', 'right'] = 'left', sorter: ArrayLike | None = None) -> Array:
    """For each of `v`, its first place in a sorted vector, or with `'right'` its last."""
    return call("searchsorted", x, v, side, sorter)


def searchsorted_right(x: ArrayLike, v: ArrayLike) -> Array:
    """`searchsorted` with `side='right'`."""
    return call("searchsorted_right", x, v)


def median(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The middle element, or the mean of the two middle ones."""
    return call("median", x, axis, keepdims)


def quantile(x: ArrayLike, q: Reals, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The value with a share `q` of the elements below it, interpolated linearly. `q` can be a list."""
    return call("quantile", x, q, axis, keepdims)


def percentile(x: ArrayLike, q: Reals, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """`quantile`, with `q` from 0 to 100."""
    return call("percentile", x, q, axis, keepdims)


def nanmedian(x: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The median of the elements that are not NaN."""
    return call("nanmedian", x, axis, keepdims)


def nanquantile(x: ArrayLike, q: Reals, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """`quantile` of the elements that are not NaN."""
    return call("nanquantile", x, q, axis, keepdims)


def nanpercentile(x: ArrayLike, q: Reals, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """`nanquantile`, with `q` from 0 to 100."""
    return call("nanpercentile", x, q, axis, keepdims)


def take(x: ArrayLike, indices: ArrayLike, axis: Int | None = None) -> Array:
    """The elements at these positions of an axis, or of the flattened array."""
    return call("take", x, indices, axis)


def take_along_axis(x: ArrayLike, indices: ArrayLike, axis: Int = -1) -> Array:
    """As `take`, where each line along the axis has indices of its own."""
    return call("take_along_axis", x, indices, axis)


def dynamic_slice(x: ArrayLike, start: ArrayLike, length: Int, axis: Int = 0) -> Array:
    """So many positions of an axis, from a start that is held on the device."""
    return call("dynamic_slice", x, start, length, axis)


def set_dynamic_slice(x: ArrayLike, start: ArrayLike, values: ArrayLike, axis: Int = 0) -> Array:
    """A copy with values put along an axis, from a start that is held on the device."""
    return call("set_dynamic_slice", x, start, values, axis)


def index_add(x: ArrayLike, indices: ArrayLike, values: ArrayLike, axis: Int = 0) -> Array:
    """A copy with values added at these positions of an axis, as `numpy.add.at` does."""
    return call("index_add", x, indices, values, axis)


def index_put(x: ArrayLike, indices: ArrayLike, values: ArrayLike, axis: Int = 0) -> Array:
    """A copy with values put at these positions of an axis. Of repeated indices the last counts."""
    return call("index_put", x, indices, values, axis)


def index_min(x: ArrayLike, indices: ArrayLike, values: ArrayLike, axis: Int = 0) -> Array:
    """A copy with the smaller of each element and the values for its position."""
    return call("index_min", x, indices, values, axis)


def index_max(x: ArrayLike, indices: ArrayLike, values: ArrayLike, axis: Int = 0) -> Array:
    """A copy with the larger of each element and the values for its position."""
    return call("index_max", x, indices, values, axis)


def segment_sum(x: ArrayLike, ids: ArrayLike, count: Int) -> Array:
    """For each of `count` ids, the sum of the rows that have it. Other ids are left out."""
    return call("segment_sum", x, ids, count)


def nonzero(x: ArrayLike) -> tuple[Array, ...]:
    """A tuple with the coordinates of the elements that are not zero. It waits for their number."""
    return call("nonzero", x)


def flatnonzero(x: ArrayLike) -> Array:
    """The row-major indices of the elements that are not zero. It waits for their number."""
    return call("flatnonzero", x)


def argwhere(x: ArrayLike) -> Array:
    """A row of coordinates for each element that is not zero. It waits for their number."""
    return call("argwhere", x)


def unique(x: ArrayLike, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False, *, equal_nan: bool = True) -> Any:
    """The distinct elements in ascending order, in a tuple if more is asked for. It waits for their number."""
    return call("unique", x, return_index, return_inverse, return_counts, equal_nan)


def unique_values(x: ArrayLike) -> Array:
    """`unique`, where each NaN is distinct."""
    return call("unique_values", x)


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


def unique_counts(x: ArrayLike) -> UniqueCountsResult:
    """A tuple of those `.values` and their `.counts`."""
    return named(UniqueCountsResult, call("unique_counts", x))


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def unique_inverse(x: ArrayLike) -> UniqueInverseResult:
    """A tuple of those `.values` and, as `.inverse_indices`, each element's place among them."""
    return named(UniqueInverseResult, call("unique_inverse", x))


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


def unique_all(x: ArrayLike) -> UniqueAllResult:
    """A tuple of those `.values`, the `.indices` where they first occur, `.inverse_indices` and `.counts`."""
    return named(UniqueAllResult, call("unique_all", x))


def isin(element: ArrayLike, test_elements: ArrayLike, *, invert: bool = False) -> Array:
    """Whether each element is among the others."""
    return call("isin", element, test_elements, invert)


def bincount(x: ArrayLike, weights: ArrayLike | None = None, minlength: Int = 0) -> Array:
    """How often each of 0, 1, 2 and so on occurs, or the sum of its weights. It waits for the largest."""
    return call("bincount", x, weights, minlength)


def histogram(x: ArrayLike, bins: ArrayLike = 10, range: Reals | None = None, density: bool = False, weights: ArrayLike | None = None) -> tuple[Array, Array]:
    """A tuple of the counts in some bins and the edges of those. `bins` is their number, or the edges."""
    return call("histogram", x, bins, range, density, weights)


def histogram2d(x: ArrayLike, y: ArrayLike, bins: ArrayLike = 10, range: Reals | None = None, density: bool = False, weights: ArrayLike | None = None) -> tuple[Array, Array, Array]:
    """A tuple of the counts of points in a grid of bins, and its edges for `x` and for `y`."""
    return call("histogram2d", x, y, bins, range, density, weights)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """The number of each element's bin, among edges that ascend or descend."""
    return call("digitize", x, bins, right)


def matmul(a: ArrayLike, b: ArrayLike) -> Array:
    """The matrix product, as `a @ b`. Leading axes broadcast."""
    return call("matmul", a, b)


def dot(a: ArrayLike, b: ArrayLike) -> Array:
    """Sums the products over the last axis of `a` and the last but one of `b`."""
    return call("dot", a, b)


def einsum(subscripts: str, *operands: ArrayLike, optimize: bool = True) -> Array:
    """Sums of products in Einstein's notation. Their order is always chosen, whatever `optimize` says."""
    return call("einsum", subscripts, operands, optimize)


def outer(a: ArrayLike, b: ArrayLike) -> Array:
    """The matrix of all products of two flattened arrays."""
    return call("outer", a, b)


def tensordot(a: ArrayLike, b: ArrayLike, axes: IntRows = 2) -> Array:
    """Sums the products over the last and the first so many axes, or over a pair of lists of axes."""
    return call("tensordot", a, b, axes)


def vecdot(a: ArrayLike, b: ArrayLike, *, axis: Int = -1) -> Array:
    """The dot products of the vectors along an axis."""
    return call("vecdot", a, b, axis)


def cross(a: ArrayLike, b: ArrayLike, *, axis: Int = -1) -> Array:
    """The cross products of the vectors along an axis of extent 3."""
    return call("cross", a, b, axis)


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """The Kronecker product."""
    return call("kron", a, b)


def diff(x: ArrayLike, n: Int = 1, axis: Int = -1, prepend: ArrayLike | None = None, append: ArrayLike | None = None) -> Array:
    """Each element less the one before it, taken `n` times."""
    return call("diff", x, n, axis, prepend, append)


def gradient(f: ArrayLike, *spacings: ArrayLike, axis: Ints | Int | None = None, edge_order: Int = 1) -> Any:
    """The slopes along an axis, or a tuple for several. A spacing is a distance or the coordinates."""
    return call("gradient", f, spacings, axis, edge_order)


def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: Int = -1) -> Array:
    """The integral along an axis, by the trapezoidal rule."""
    return call("trapezoid", y, x, dx, axis)


def interp(x: ArrayLike, xp: ArrayLike, fp: ArrayLike, left: ArrayLike | None = None, right: ArrayLike | None = None, period: Real | None = None) -> Array:
    """The heights at `x` of the straight lines through the points `(xp, fp)`, whose `xp` must ascend."""
    return call("interp", x, xp, fp, left, right, period)


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    """The polynomial with the coefficients `p`, the highest first."""
    return call("polyval", p, x)


def convolve(a: ArrayLike, v: ArrayLike, mode: Literal['full', 'same', 'valid'] = 'full', method: Literal['direct', 'fft', 'auto'] = 'direct') -> Array:
    """The convolution of two vectors: all of it, or with `'same'` or `'valid'` its middle."""
    return call("convolve", a, v, mode, method)


def conv2d(x: ArrayLike, w: ArrayLike, stride: Ints = 1, padding: Ints = 0, dilation: Ints = 1, groups: Int = 1) -> Array:
    """Slides filters over `[images, channels, height, width]`. The first three options take a number or a pair."""
    return call("conv2d", x, w, stride, padding, dilation, groups)


def conv1d(x: ArrayLike, w: ArrayLike, stride: Ints = 1, padding: Ints = 0, dilation: Ints = 1, groups: Int = 1) -> Array:
    """As `conv2d`, over `[batch, channels, length]`."""
    return call("conv1d", x, w, stride, padding, dilation, groups)


def conv3d(x: ArrayLike, w: ArrayLike, stride: Ints = 1, padding: Ints = 0, dilation: Ints = 1, groups: Int = 1) -> Array:
    """As `conv2d`, over `[batch, channels, depth, height, width]`."""
    return call("conv3d", x, w, stride, padding, dilation, groups)


def conv_transpose2d(x: ArrayLike, w: ArrayLike, stride: Ints = 1, padding: Ints = 0, dilation: Ints = 1, groups: Int = 1, output_padding: Ints = 0) -> Array:
    """The transpose of `conv2d`, with filters `[channels, result channels / groups, height, width]`."""
    return call("conv_transpose2d", x, w, stride, padding, dilation, groups, output_padding)


def correlate(x: ArrayLike, v: ArrayLike, *, method: Literal['direct', 'fft', 'auto'] = 'direct') -> Array:
    """Slides the shorter of two arrays of one rank along the longer, on each axis, and sums the products."""
    return call("correlate", x, v, method)


def max_pool2d(x: ArrayLike, size: Ints, stride: Ints | None = None, padding: Ints = 0) -> Array:
    """The largest element of each window. The stride is by default the size."""
    return call("max_pool2d", x, size, stride, padding)


def avg_pool2d(x: ArrayLike, size: Ints, stride: Ints | None = None, padding: Ints = 0) -> Array:
    """The mean of each window, in which padding counts as zeros."""
    return call("avg_pool2d", x, size, stride, padding)


def attention(q: ArrayLike, k: ArrayLike, v: ArrayLike, mask: ArrayLike | None = None, causal: bool = False, scale: Real | None = None, length: ArrayLike | None = None) -> Array:
    """`softmax(q @ k.mT * scale) @ v` over `[..., heads, positions, size]`."""
    return call("attention", q, k, v, mask, causal, scale, length)


def cross_entropy(logits: ArrayLike, labels: ArrayLike, ignore: Int | None = None) -> Array:
    """`-log_softmax(logits)[label]` for each row, or 0 where the label is `ignore`."""
    return call("cross_entropy", logits, labels, ignore)


def rope(x: ArrayLike, positions: ArrayLike, base: Real = 10000, interleaved: bool = False) -> Array:
    """Rotates `x[..., i]` with `x[..., i + size / 2]`, or neighbours, by angles that grow with the positions."""
    return call("rope", x, positions, base, interleaved)


def dropout(x: ArrayLike, rate: Real, seed: Int) -> Array:
    """Zeros with the probability `rate`, and elsewhere `x / (1 - rate)`."""
    return call("dropout", x, rate, seed)


def sample_logits(logits: ArrayLike, seed: Int, temperature: Real = 1, top_k: Int | None = None, top_p: Real = 1) -> Array:
    """A random class for each row, among the `top_k` likeliest, and the fewest whose chances reach `top_p`."""
    return call("sample_logits", logits, seed, temperature, top_k, top_p)


def quantize(x: ArrayLike, bits: Int = 4, group: Int = 32) -> tuple[Array, Array, Array | None]:
    """The codes, the scales and the offsets of weights in 4 or 8 bits."""
    return call("quantize", x, bits, group)


def dequantize(codes: ArrayLike, scales: ArrayLike, offsets: ArrayLike | None = None, bits: Int = 4) -> Array:
    """Such weights as `float32`."""
    return call("dequantize", codes, scales, offsets, bits)


def quantized_matmul(x: ArrayLike, codes: ArrayLike, scales: ArrayLike, offsets: ArrayLike | None = None, bits: Int = 4) -> Array:
    """`x @ dequantize(codes, scales, offsets, bits).T`, without storing those weights."""
    return call("quantized_matmul", x, codes, scales, offsets, bits)


def resize(x: ArrayLike, shape: Ints, method: Literal['nearest', 'linear', 'cubic'] = 'linear') -> Array:
    """Resamples the leading axes as Pillow does, also with `'cubic'`. With `'nearest'`, a tie goes to the later element."""
    return call("resize", x, shape, method)


def map_coordinates(x: ArrayLike, coordinates: ArrayLike, *, order: Int = 1, mode: Literal['nearest', 'constant', 'grid-constant', 'grid-wrap', 'mirror', 'reflect'] = 'nearest', cval: Real = 0) -> Array:
    """SciPy's, of order 0 or 1. The other modes are `'constant'`, `'grid-constant'`, `'grid-wrap'`, `'mirror'` and `'reflect'`."""
    return call("map_coordinates", x, coordinates, order, mode, cval)


class FinfoResult(NamedTuple):
    bits: float
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


def finfo(type: Array | DTypeLike) -> FinfoResult:
    """A tuple with the `.bits`, `.eps`, `.max`, `.min`, `.smallest_normal` and `.dtype` of a float type."""
    return named(FinfoResult, call("finfo", type))


class IinfoResult(NamedTuple):
    bits: float
    max: int
    min: int
    dtype: DType


def iinfo(type: Array | DTypeLike) -> IinfoResult:
    """A tuple with the `.bits`, `.max`, `.min` and `.dtype` of an integer type."""
    return named(IinfoResult, call("iinfo", type))


true_divide = divide
mod = remainder
bitwise_invert = invert
bitwise_not = invert
bitwise_left_shift = left_shift
bitwise_right_shift = right_shift
absolute = abs
deg2rad = radians
rad2deg = degrees
arcsin = asin
arccos = acos
arctan = atan
arctan2 = atan2
arcsinh = asinh
arccosh = acosh
arctanh = atanh
gammaln = lgamma
conjugate = conj
power = pow
around = round
empty = zeros
transpose = permute_dims
concatenate = concat
amin = min
amax = max
