"""The scripts that a capable TD would write instead, which Lookalike is measured against.

Each imports a file with bpy, renders it with Workbench at 224 px, and averages what a network in
torch makes of the views: DINOv2-small of twelve, or SigLIP 2 of three. When timed, they also find
100 eigenpairs with robust_laplacian and eigsh, and run one single-threaded process on each core,
which is their fastest arrangement.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np

from lookalike.core.errors import LookalikeError
from lookalike.core.geometry.mesh import Mesh, normalise
from lookalike.core.learning.datasets import find_files
from lookalike.headless.process.launch import core_count

# Each script's checkpoint, number of views, and the mean and deviation of its pixels.
SCRIPTS = {
    "dinov2": ("facebook/dinov2-small", 12, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "siglip": ("google/siglip2-base-patch16-224", 3, 0.5, 0.5),
}


def render(bpy, surface, count, folder):
    from PIL import Image

    from lookalike.bpy_render.cameras import new_camera
    from lookalike.bpy_render.importers import new_mesh

    scene = bpy.data.scenes.new("peer")
    shown = bpy.data.objects.new("peer", new_mesh("peer", surface.vertices, [surface.triangles]))
    scene.collection.objects.link(shown)
    scene.render.engine, scene.display.render_aa = "BLENDER_WORKBENCH", "OFF"
    scene.render.resolution_x = scene.render.resolution_y = 224
    scene.view_settings.view_transform = "Standard"
    scene.world = bpy.data.worlds.new("peer")
    scene.world.color = (1, 1, 1)
    scene.render.image_settings.file_format = "BMP"
    scene.render.filepath = str(folder / "view.bmp")
    width, views = 2 * np.linalg.norm(surface.vertices, axis=1).max(), []
    for turn in np.arange(count) * 2 * math.pi / count:
        direction = (math.cos(turn), math.sin(turn), math.tan(math.pi / 6))
        scene.camera = new_camera(direction, (0, 0, 1), width)
        bpy.ops.render.render(scene=scene.name, write_still=True)
        views.append(np.array(Image.open(scene.render.filepath).convert("RGB")))
    if len(surface.triangles) > 20_000:
        shown.modifiers.new("cut", "DECIMATE").ratio = 20_000 / len(surface.triangles)
    return np.stack(views), shown, scene


def spectrum(shown, scene):
    import robust_laplacian
    from scipy.sparse.linalg import eigsh

    from lookalike.bpy_render.extract import SceneGeometry
    from lookalike.core.limits import Limits

    scene.view_layers[0].update()
    mesh = SceneGeometry(scene.view_layers[0].depsgraph, [shown]).mesh([shown], Limits())
    mesh = normalise(Mesh(mesh.vertices, mesh.triangles))[0]
    stiffness, mass = robust_laplacian.mesh_laplacian(mesh.vertices.astype(float), mesh.triangles)
    return eigsh(stiffness, min(100, len(mesh.vertices) - 2), mass, sigma=-1e-3)


@cache
def network(script):
    from transformers import Dinov2Model, SiglipVisionModel

    kind = Dinov2Model if script == "dinov2" else SiglipVisionModel
    return kind.from_pretrained(SCRIPTS[script][0])


def embed(script, views):
    """(v, d) vectors of (v, h, w, 3) bytes."""
    import torch

    mean, deviation = SCRIPTS[script][2:]
    pixels = torch.from_numpy((views / 255 - mean) / deviation).float().permute(0, 3, 1, 2)
    with torch.inference_mode():
        return network(script)(pixels).pooler_output.numpy()


def describe(surface, script="dinov2", with_spectrum=False):
    import bpy

    # Before the first render: torch's LLVM crashes if it is loaded after Mesa's.
    network(script)
    with tempfile.TemporaryDirectory() as folder:
        views, shown, scene = render(bpy, surface, SCRIPTS[script][1], Path(folder))
    vectors = embed(script, views)
    if with_spectrum:
        spectrum(shown, scene)
    bpy.data.batch_remove([shown, scene])
    return vectors.mean(axis=0)


def surfaces(path):
    from lookalike.bpy_render.reading import find_assets
    from lookalike.core.assets import Needs
    from lookalike.core.limits import Limits

    try:
        assets = find_assets(path, Needs(), False, Limits(), False)
        return [normalise(one.read().mesh)[0] for one in assets]
    except LookalikeError:
        return []


def run_peer(folder, script):
    """The seconds that the whole job takes on all cores, and the number of assets."""
    environment = os.environ | {
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "LP_NUM_THREADS": "0",
    }
    with tempfile.TemporaryDirectory() as out:
        started = time.monotonic()
        parts = [
            subprocess.Popen(
                [sys.executable, __file__, script, folder, "--part", str(part), "--out", out],
                env=environment,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            for part in range(core_count())
        ]
        statuses = [part.wait() for part in parts]
        if any(statuses):
            sys.exit("the peer failed; run one --part by hand to see why")
        return time.monotonic() - started, sum(len(np.load(file)) for file in Path(out).iterdir())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script", choices=SCRIPTS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", type=int, required=True)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    share = find_files(arguments.folder.resolve())[arguments.part :: core_count()]
    rows = [describe(one, arguments.script, True) for path in share for one in surfaces(path)]
    np.save(arguments.out / f"{arguments.part}.npy", rows)
    os._exit(0)
