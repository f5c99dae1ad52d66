"""Fourier and cosine transforms."""

from ._declared.fft import *
