"""The functions of models for oracle.py, from their definitions."""
import itertools

import numpy as np


def model_functions(xp, special):
    def attention(q, k, v, mask=None, causal=False, scale=None, length=None):
        if q.ndim > 2:
            k, v = (xp.repeat(x, q.shape[-3] // x.shape[-3], axis=-3) for x in (k, v))
        scores = q @ xp.matrix_transpose(k) * (q.shape[-1] ** -0.5 if scale is None else scale)
        queries, keys = scores.shape[-2:]
        end = keys if length is None else length[..., None, None, None]
        seen = np.arange(keys) < end - causal * np.arange(queries)[::-1, None]
        if mask is not None:
            scores, seen = (scores, seen & mask) if mask.dtype == bool else (scores + mask, seen)
        weights = xp.exp(scores) * seen
        return weights @ v / xp.where(seen.any(-1, keepdims=True), weights.sum(-1, keepdims=True), 1)

    def cross_entropy(logits, labels, ignore=None):
        losses = special.logsumexp(logits, axis=-1) - xp.take_along_axis(logits, labels[..., None], -1)[..., 0]
        return losses if ignore is None else xp.where(labels == ignore, 0, losses)

    def rope(x, positions, base=10000, interleaved=False):
        half = x.shape[-1] // 2
        first, second = (x[..., ::2], x[..., 1::2]) if interleaved else (x[..., :half], x[..., half:])
        turned = (first + 1j * second) * xp.exp(1j * positions[..., None] * float(base) ** (-np.arange(half) / half))
        return xp.stack([turned.real, turned.imag], -1 if interleaved else -2).reshape(x.shape)

    def conv(x, w, stride=1, padding=0, dilation=1, groups=1):
        stride, padding, dilation = (np.broadcast_to(v, x.ndim - 2).tolist() for v in (stride, padding, dilation))
        x = xp.pad(x, [(0, 0), (0, 0), *zip(padding, padding)])
        x, w = x.reshape(len(x), groups, -1, *x.shape[2:]), w.reshape(groups, -1, *w.shape[1:])

        def term(tap):
            cuts = (slice(t * d, n - (k - 1 - t) * d, s) for t, n, k, s, d in zip(tap, x.shape[3:], w.shape[3:], stride, dilation))
            return xp.einsum("ngc...,goc->ngo...", x[(..., *cuts)], w[(..., *tap)])

        y = sum(map(term, itertools.product(*map(range, w.shape[3:]))))
        return y.reshape(len(y), -1, *y.shape[3:])

    def conv_transpose2d(x, w, stride=1, padding=0, dilation=1, groups=1, output_padding=0):
        options = (np.broadcast_to(v, 2).tolist() for v in (stride, padding, dilation, output_padding))
        # For each axis, 1 where a pixel and a tap land on a position of the result.
        down, across = (
            (np.arange(n)[:, None, None] * s + np.arange(k)[:, None] * d - p == np.arange((n - 1) * s + (k - 1) * d + 1 + more - 2 * p)) * 1.0
            for n, k, s, p, d, more in zip(x.shape[2:], w.shape[2:], *options)
        )
        x, w = x.reshape(len(x), groups, -1, *x.shape[2:]), w.reshape(groups, -1, *w.shape[1:])
        y = xp.einsum("ngchw,gcoij,hiy,wjx->ngoyx", x, w, down, across)
        return y.reshape(len(y), -1, *y.shape[3:])

    def rms_norm(x, weight=1, eps=1e-6, axis=-1):
        return x / xp.sqrt((x * x).mean(axis, keepdims=True) + eps) * weight

    return {f.__name__: f for f in (attention, cross_entropy, rope, conv_transpose2d, rms_norm)} | {"conv1d": conv, "conv3d": conv}
