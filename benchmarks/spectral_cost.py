"""The pose descriptor's CPU time, accuracy and steadiness on a folder of OFF meshes.

Run it with OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1. `peer` needs robust_laplacian.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse.linalg import eigsh
from scipy.spatial.transform import Rotation

from lookalike.core.descriptors.pose import PoseModel
from lookalike.core.files import SHIPPED
from lookalike.core.formats.off import read_off
from lookalike.core.geometry.mesh import Array, Mesh, normalise
from lookalike.core.spectral.spectrum import EIGENPAIRS, spectrum
from lookalike.core.spectral.topology import edges, with_unit_area
from lookalike.core.training.deform import decimate, repose


def timed(function: Callable[[Mesh], Any], surface: Mesh) -> tuple[float, Any]:
    start = time.process_time()
    result = function(surface)
    return time.process_time() - start, result


def subdivided(mesh: Mesh) -> Mesh:
    """Every face cut in four."""
    ends, middles = edges(mesh)
    middles = middles + len(mesh.vertices)
    tips = [np.stack([mesh.triangles[:, i], middles[:, i], middles[:, i - 1]], 1) for i in range(3)]
    vertices = np.vstack([mesh.vertices, mesh.vertices[ends].mean(axis=1)])
    return normalise(Mesh(vertices, np.vstack([middles, *tips])))[0]


def peer_eigenvalues(surface: Mesh) -> Array:
    import robust_laplacian

    mesh = with_unit_area(surface)
    stiffness, mass = robust_laplacian.mesh_laplacian(mesh.vertices, mesh.triangles)
    return np.sort(eigsh(stiffness, EIGENPAIRS, mass, sigma=1e-8)[0])


def against_peer(model: PoseModel, surface: Mesh) -> dict[str, float]:
    """On the mesh brought to 10,000 vertices."""
    while len(surface.vertices) < 10_000:
        surface = subdivided(surface)
    surface = normalise(decimate(surface, 10_000))[0]
    ours, (theirs, expected) = timed(model.describe, surface)[0], timed(peer_eigenvalues, surface)
    errors = 100 * np.abs(spectrum(surface).values[1:] / expected[1:] - 1)
    return {
        "seconds": ours,
        "peer's seconds": theirs,
        "times faster": theirs / ours,
        "mean eigenvalue difference, %": errors.mean(),
        "largest eigenvalue difference, %": errors.max(),
    }


def steadiness(model: PoseModel, surface: Mesh) -> dict[str, float]:
    random = np.random.default_rng(0)
    seconds, descriptor = timed(model.describe, surface)
    turned = surface.turned(Rotation.from_rotvec(random.normal(size=3)).as_matrix())
    changes = {
        "turned and shuffled": Mesh(turned.vertices, random.permutation(turned.triangles)),
        "subdivided": subdivided(surface),
        "reposed": repose(surface, random),
    }
    cosines = {
        f"cosine, {name}": float(model.describe(normalise(mesh)[0]) @ descriptor)
        for name, mesh in changes.items()
    }
    return {"seconds": seconds, **cosines}


def large(model: PoseModel, surface: Mesh) -> dict[str, float]:
    """On the mesh subdivided to a million faces or more."""
    dense = surface
    while len(dense.triangles) < 1_000_000:
        dense = subdivided(dense)
    seconds, descriptor = timed(model.describe, dense)
    cosine = float(descriptor @ model.describe(surface))
    return {"faces": len(dense.triangles), "seconds": seconds, "cosine": cosine}


def main() -> None:
    measures = {"peer": against_peer, "steadiness": steadiness, "large": large}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=5, help="meshes, picked evenly")
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.rglob("*.off"))
    picked = paths[:: max(len(paths) // arguments.count, 1)][: arguments.count]
    model = PoseModel(SHIPPED / "pose")
    rows = [measures[arguments.measure](model, normalise(read_off(path))[0]) for path in picked]
    print("| | least | 10% | median | 90% | most |")
    for name in rows[0]:
        levels = np.percentile([row[name] for row in rows], [0, 10, 50, 90, 100])
        print(f"| {name} | " + " | ".join(f"{level:.3f}" for level in levels) + " |")


if __name__ == "__main__":
    main()
