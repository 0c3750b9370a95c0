"""From any surface to the low end of its Laplace–Beltrami spectrum."""

from dataclasses import dataclass

import numpy as np

from ..geometry.mesh import Array, Mesh
from .coarsen import coarsen
from .contacts import join_parts
from .lanczos import lowest_eigenpairs
from .laplacian import laplace_beltrami
from .refine import refine
from .seams import close_seams
from .topology import with_unit_area

EIGENPAIRS = 100

# Lengths are for a surface of unit area, whose hundredth wave is about 0.18 long.
_SPACING = 0.033
_SEAM_WIDTH = 1e-3
_MAX_VERTICES = 14_000
_MAX_NEW_VERTICES = 4_000
# Searching a larger mesh for seams would take longer than all the rest.
_MAX_SEAM_VERTICES = 250_000


@dataclass(frozen=True)
class Spectrum:
    """(k,) rising eigenvalues, (n, k) eigenfunctions and (n,) vertex areas, at unit total area.

    The first `own_vertices` rows are the mesh's vertices; refinement added the others.
    """

    values: Array
    functions: Array
    areas: Array
    own_vertices: int


def spectrum(surface: Mesh) -> Spectrum:
    """The first hundred eigenpairs of `surface`, an output of `normalise`, scaled to unit area."""
    if len(surface.vertices) <= _MAX_SEAM_VERTICES:
        surface = close_seams(with_unit_area(surface), _SEAM_WIDTH)
    surface = with_unit_area(coarsen(surface, _MAX_VERTICES))
    fine = refine(surface, _SPACING, _MAX_NEW_VERTICES)
    stiffness, mass = laplace_beltrami(fine)
    values, functions = lowest_eigenpairs(stiffness + join_parts(fine), mass, EIGENPAIRS)
    return Spectrum(values, functions, mass @ np.ones(len(functions)), len(surface.vertices))
