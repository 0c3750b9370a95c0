"""How often a copy finds its original first: in another format, or turned, scaled and decimated."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from lookalike.core.formats.off import write_off
from lookalike.core.geometry.congruence import Shape, are_same
from lookalike.core.geometry.mesh import Mesh
from lookalike.core.geometry.upright import TURNS
from lookalike.core.learning.datasets import find_files
from lookalike.headless import api
from lookalike.headless.workers.jobs import Recipe


def surfaces(files):
    assets = api.Workshop().make(files, Recipe(["surface"]))
    return {Path(asset.path): Mesh(*asset.arrays("surface")) for asset in assets}


def halved(mesh):
    import bpy

    from lookalike.bpy_render.extract import SceneGeometry
    from lookalike.bpy_render.importers import new_mesh

    bpy.ops.wm.read_homefile(use_empty=True)
    shown = bpy.data.objects.new("copy", new_mesh("copy", mesh.vertices, [mesh.triangles]))
    bpy.context.scene.collection.objects.link(shown)
    shown.modifiers.new("half", "DECIMATE").ratio = 0.5
    return SceneGeometry(bpy.context.evaluated_depsgraph_get(), [shown]).mesh([shown], api.Limits())


def report(index, queries):
    """A query's original has its stem. The same geometry under another name counts too."""
    originals = {
        path.stem: path for one in api.info(index).libraries for path in find_files(one.root)
    }
    tried, found, sure = Counter(), Counter(), Counter()
    with api.Searcher(index) as searcher:
        for answer in searcher.search([path for path in queries if path.stem in originals], 1):
            original, kind = originals[answer.query.stem], answer.query.suffix
            best = answer.results[0].path if answer.results else None
            is_right = best == original or bool(
                best and are_same(*map(Shape, surfaces([best, original]).values()))
            )
            tried[kind] += 1
            found[kind] += is_right
            sure[kind] += is_right and answer.results[0].score > 0.97
            if not is_right:
                print("miss:", answer.query.name, "->", best.name if best else answer.error)
    for kind, count in tried.items():
        print(f"{kind}: {found[kind]} of {count}, and {sure[kind]} with a score above 0.97")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["formats", "turned", "write-axis-turns"])
    parser.add_argument("target", type=Path, help="an index, or for write-axis-turns a new folder")
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=1, help="use only one file in this many")
    parser.add_argument("--whole", action="store_true", help="turn the copies, but halve none")
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    files = [path for folder in arguments.folders for path in find_files(folder.resolve())]
    files = files[:: arguments.every]
    if arguments.mode == "formats":
        report(arguments.target, files)
    elif arguments.mode == "write-axis-turns":
        for path, mesh in surfaces(files).items():
            turn = random.choice(TURNS[np.linalg.det(TURNS) > 0])
            write_off(arguments.target / path.parent.name / f"{path.stem}.off", mesh.turned(turn))
    else:
        with tempfile.TemporaryDirectory() as folder:
            queries = []
            for path, mesh in surfaces(files).items():
                if len(mesh.triangles) > 4000 and not arguments.whole:
                    mesh = halved(mesh)
                turn = Rotation.from_quat(random.normal(size=4)).as_matrix() * random.uniform(
                    0.1, 10
                )
                queries.append(write_off(Path(folder, f"{path.stem}.off"), mesh.turned(turn)))
            report(arguments.target, queries)


if __name__ == "__main__":
    main()
    # Some bpy versions hang or crash while shutting down.
    sys.stdout.flush()
    os._exit(0)
