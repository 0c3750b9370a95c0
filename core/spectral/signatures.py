"""Heat and wave kernel signatures, on grids that are the same for every shape."""

import numpy as np

from ..geometry.mesh import Array
from .spectrum import EIGENPAIRS, Spectrum

# At unit area, Weyl's law puts the k-th eigenvalue near 4πk; limbs bring the first down to about 4.
_LOWEST, _HIGHEST = 4.0, 4 * np.pi * EIGENPAIRS
TIMES = np.geomspace(4 * np.log(10) / _HIGHEST, 4 * np.log(10) / _LOWEST, 100)
ENERGIES = np.linspace(np.log(_LOWEST), np.log(_HIGHEST), 100)
# The "variance" of 6 is, as in the WKS authors' code, the Gaussian's width in steps of the grid.
WAVE_WIDTH = 6 * (ENERGIES[1] - ENERGIES[0])


def heat_kernel_signature(spectrum: Spectrum, times: Array = TIMES) -> Array:
    """(n, times) the heat left at each vertex of a unit placed there: Σ exp(−λt) φ²."""
    return filtered(spectrum.functions**2, -np.outer(spectrum.values, times))


def wave_kernel_signature(spectrum: Spectrum, energies: Array = ENERGIES) -> Array:
    """(n, energies) the mean of φ² under a Gaussian in log λ around each energy."""
    offsets = np.log(np.maximum(spectrum.values, 1e-9))[:, None] - energies
    exponents = -(offsets**2) / (2 * WAVE_WIDTH**2)
    return filtered(spectrum.functions**2, exponents - np.logaddexp.reduce(exponents, axis=0))


def sum_pool(spectrum: Spectrum, signature: Array) -> Array:
    """The paper's pooling: the plain mean of an (n, k) signature over the mesh's vertices."""
    return signature[: spectrum.own_vertices].mean(axis=0, dtype=np.float64)


def pooled_moments(signatures: Array, weights: Array) -> Array:
    """The means, spreads and skews of (n, k) signatures, under (n,) weights of sum 1."""
    mean = weights @ signatures
    centred: Array = signatures - mean
    squares = centred * centred
    spread = np.sqrt(weights @ squares)
    # Skewness times spread, which fades out as a signature becomes uniform.
    skew = weights @ (squares * centred) / (spread**2 + 0.01)
    return np.concatenate([mean, spread, skew])


def filtered(squares: Array, exponents: Array) -> Array:
    """(n, j) sums of the (n, k) squared eigenfunctions, weighted by exp of (k, j) `exponents`."""
    # The floor keeps float32 away from denormal numbers, which are very slow.
    return squares @ np.exp(np.maximum(exponents, -30)).astype(np.float32)
