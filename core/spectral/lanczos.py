"""The lowest eigenpairs of a sparse pencil, by block Lanczos on its shifted inverse."""

import numpy as np
from scipy import linalg, sparse
from scipy.linalg.blas import sgemm
from scipy.sparse.linalg import splu

from ..geometry.mesh import Array

# Solving for several vectors at once is faster, and finds eigenvalues repeated up to this often.
_BLOCK = 8
_STEPS_PER_EIGENPAIR = 2.24
# A symmetric shape repeats its eigenvalues more often than that, and needs a longer run.
_STEPS_IF_CROWDED = 3.6
_CROWDED = 1.02
_SHIFT = 10.0


def lowest_eigenpairs(
    stiffness: sparse.spmatrix, mass: sparse.spmatrix, count: int
) -> tuple[Array, Array]:
    """(count,) rising eigenvalues and (n, count) eigenvectors, orthonormal under `mass`.

    Unlike ARPACK this takes a set number of steps, so its time is bounded, and it stops within
    about a percent where ARPACK goes on to machine precision. It needs n ≥ 4 · count.
    """
    factors = splu(
        (stiffness + _SHIFT * mass).tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        relax=1,
        panel_size=1,
        options={"SymmetricMode": True},
    )
    # Slivers need the factors in double precision; the smooth vectors that come out do not.
    mass = mass.astype(np.float32)
    usual, size = (
        _BLOCK * round(steps * count / _BLOCK)
        for steps in (_STEPS_PER_EIGENPAIR, _STEPS_IF_CROWDED)
    )
    basis = np.empty((size, mass.shape[0]), np.float32)
    projected = np.zeros((size, size), np.float32)

    noise = np.random.default_rng(0).standard_normal((mass.shape[0], _BLOCK))
    block = factors.solve(noise * np.sqrt(mass.diagonal())[:, None]).astype(np.float32)
    previous = np.empty((0, mass.shape[0]), np.float32)
    for end in range(_BLOCK, size + 1, _BLOCK):
        new = slice(end - _BLOCK, end)
        block, weighted = _orthonormal(np.ascontiguousarray(block), mass)
        basis[new] = block.T
        block = factors.solve(weighted.astype(np.float64, order="F")).astype(np.float32, order="C")
        # In exact arithmetic the last two blocks would do; the second pass undoes rounding.
        recent = slice(end - _BLOCK - len(previous), end)
        projected[recent, new] = _product(np.vstack([previous, weighted.T]), block)
        block -= _product(basis[recent].T, projected[recent, new])
        previous = weighted.T
        if end in (usual, size):
            values, mixtures = _ritz_pairs(projected[:end, :end], count)
            if (values[_BLOCK - 1 :] > _CROWDED * values[: 1 - _BLOCK]).all():
                break
        block -= _product(basis[:end].T, _product(basis[:end], mass @ block))
    return values, _product(basis[:end].T, mixtures)


def _product(left: Array, right: Array) -> Array:
    """`left @ right` in float32 by scipy's BLAS, since Blender's numpy may have no fast one."""
    # BLAS wants columns contiguous, so the transposed product is taken, with nothing copied.
    flip_a, flip_b = right.flags.fnc, left.flags.fnc
    a = right if flip_a else right.T
    b = left if flip_b else left.T
    return sgemm(1.0, a, b, trans_a=flip_a, trans_b=flip_b).T


def _ritz_pairs(projected: Array, count: int) -> tuple[Array, Array]:
    """The lowest eigenvalues, and their vectors in the basis, from the projected inverse."""
    inverses, mixtures = linalg.eigh(projected, lower=False, driver="evd")
    values = 1 / np.maximum(inverses[::-1][:count].astype(np.float64), 1e-9) - _SHIFT
    return np.maximum(values, 0), np.ascontiguousarray(mixtures[:, ::-1][:, :count])


def _orthonormal(block: Array, mass: sparse.spmatrix) -> tuple[Array, Array]:
    """An orthonormal basis of the (n, b) block's columns, and `mass` times that basis."""
    weighted = mass @ block
    squares, axes = np.linalg.eigh(_product(block.T, weighted).astype(np.float64))
    scale = (axes / np.sqrt(np.maximum(squares, 1e-7 * squares[-1] + 1e-30))).astype(np.float32)
    return _product(block, scale), _product(weighted, scale)
