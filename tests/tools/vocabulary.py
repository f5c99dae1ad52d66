"""More functions for oracle.py: those that NumPy, SciPy and JAX have under our names or nearly so."""
import numpy as np
import scipy.ndimage

SAME = """absolute amax amin arccos arccosh arcsin arcsinh arctan arctan2 arctanh argwhere around array asarray average
bitwise_invert bitwise_left_shift bitwise_right_shift broadcast_arrays broadcast_shapes can_cast column_stack concatenate
convolve corrcoef count_nonzero cov cross cumulative_prod cumulative_sum degrees diag diff digitize e exp2 finfo flatnonzero
gradient histogram2d hstack identity iinfo int8 int16 interp isdtype isin kron logical_and logical_not logical_or
logical_xor logspace meshgrid mod moveaxis nan_to_num nanargmax nanargmin nanmax nanmean nanmedian nanmin nanpercentile
nanprod nanquantile nanstd nansum nanvar newaxis nextafter percentile polyval positive power ptp radians ravel reciprocal
result_type rot90 signbit sinc swapaxes tensordot trace transpose trapezoid uint16 uint64 unique unique_all unique_counts
unique_inverse unique_values unstack vecdot vstack angle conj imag real complex64 complex128"""
FOURIER = """fft fft2 fftn ifft ifft2 ifftn rfft rfft2 rfftn irfft irfft2 irfftn hfft ihfft fftfreq rfftfreq fftshift ifftshift"""


def vocabulary(xp, special):
    def scatter(ufunc, method):
        def at(x, indices, values, axis=0):
            index = (slice(None),) * (axis % x.ndim) + (indices,)
            if xp is not np:
                return getattr(x.at[index], method)(values)
            x = x.copy()
            ufunc.at(x, index, values)
            return x

        return at

    def segment_sum(x, ids, count):
        return xp.tensordot((np.arange(count)[:, None] == ids).astype(x.dtype), x, 1)

    def map_coordinates(x, coordinates, order=1, mode="nearest", cval=0):
        if xp is np:
            return scipy.ndimage.map_coordinates(x, list(coordinates), order=order, mode=mode, cval=cval)
        import jax.scipy.ndimage

        mode = {"grid-wrap": "wrap", "grid-constant": "constant"}.get(mode, mode)
        return jax.scipy.ndimage.map_coordinates(x, list(coordinates), order, mode, cval)

    def logcumsumexp(x, axis):
        if xp is np:
            return np.logaddexp.accumulate(x, axis)
        import jax

        return jax.lax.cumlogsumexp(x, axis % x.ndim)

    def argsort(x, axis=-1, descending=False):
        if not descending:
            return xp.argsort(x, axis=axis, stable=True)
        # Ascending order from the far end, read backwards, puts NaN first and the earlier of a tie first.
        return x.shape[axis] - 1 - xp.flip(xp.argsort(xp.flip(x, axis), axis=axis, stable=True), axis)

    def sort(x, axis=-1, descending=False):
        return xp.take_along_axis(x, argsort(x, axis, True), axis) if descending else xp.sort(x, axis)

    def first_k(descending):
        def pick(x, k, axis=-1):
            indices = xp.take(argsort(x, axis, descending), xp.arange(k), axis)
            return xp.take_along_axis(x, indices, axis), indices

        return pick

    return {name: getattr(xp, name) for name in SAME.split()} | {name: getattr(xp.fft, name) for name in FOURIER.split()} | {
        "complex": lambda re, im: re + 1j * im,
        "argsort": argsort, "sort": sort, "top_k": first_k(True), "bottom_k": first_k(False),
        "partition": xp.partition, "argpartition": xp.argpartition,
        "index_min": scatter(np.minimum, "min"), "index_max": scatter(np.maximum, "max"), "segment_sum": segment_sum,
        "erfc": special.erfc, "erfinv": special.erfinv, "lgamma": special.gammaln, "digamma": special.digamma,
        "logcumsumexp": logcumsumexp, "map_coordinates": map_coordinates, "bitcast": lambda x, dtype: x.view(dtype),
    }
