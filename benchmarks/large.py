"""Generates large and awkward inputs, and times `index` and `search` on each."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bpy
import numpy as np
import psutil
from PIL import Image

from lookalike.bpy_render.importers import new_mesh


def blob(triangles, seed=0):
    """A lumpy ring: its vertices and its triangles."""
    random, side = np.random.default_rng(seed), round((triangles / 2) ** 0.5)
    a, b = np.meshgrid(*[np.arange(side) * 2 * np.pi / side] * 2, indexing="ij")
    radius = 0.4 + sum(0.15 / k * np.sin(k * a + random.integers(5) * b) for k in (2, 3, 7, 31))
    out = 1 + radius * np.cos(b)
    vertices = np.stack([out * np.cos(a), out * np.sin(a), radius * np.sin(b)], -1).reshape(-1, 3)
    here = np.arange(side**2).reshape(side, side)
    quads = np.stack([np.roll(here, by, (0, 1)) for by in (0, (1, 0), 1, (0, 1))], -1)
    return vertices, quads.reshape(-1, 4)[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)


def add(vertices, triangles):
    made = bpy.data.objects.new("part", new_mesh("part", vertices, [triangles]))
    bpy.context.scene.collection.objects.link(made)
    return made


def sculpt(triangles):
    add(*blob(triangles))


def soup(parts):
    random = np.random.default_rng(0)
    for seed in range(parts):
        part = add(*blob(400, seed))
        part.location, part.scale = random.uniform(-4, 4, 3), random.uniform(0.05, 1, 3)


def kit(assets):
    for seed in range(assets):
        add(*blob(2000, seed)).asset_mark()


def textured(count):
    for seed in range(count):
        path = Path(bpy.app.tempdir, f"{seed}.jpg")
        noise = np.random.default_rng(seed).integers(255, size=(4096, 4096, 3), dtype=np.uint8)
        Image.fromarray(noise).save(path)
        material = bpy.data.materials.new("paint")
        material.use_nodes = True
        tree = material.node_tree
        texture = tree.nodes.new("ShaderNodeTexImage")
        texture.image = bpy.data.images.load(str(path))
        tree.links.new(texture.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
        part = add(*blob(2000, seed))
        part.location.z = seed
        part.data.uv_layers.new()
        part.data.materials.append(material)


CASES = {
    "prop-2k.glb": (sculpt, 2_000),
    "sculpt-200k.blend": (sculpt, 200_000),
    "sculpt-2M.blend": (sculpt, 2_000_000),
    "scan-10M.ply": (sculpt, 10_000_000),
    "soup-of-500-parts.stl": (soup, 500),
    "eight-4k-textures.glb": (textured, 8),
    "30-assets.blend": (kit, 30),
    "300-assets.blend": (kit, 300),
}
WRITERS = {
    ".blend": bpy.ops.wm.save_as_mainfile,
    ".glb": bpy.ops.export_scene.gltf,
    ".ply": bpy.ops.wm.ply_export,
    ".stl": bpy.ops.wm.stl_export,
}


def measure(*words):
    """Seconds, and the most memory of any one process."""
    command = [Path(sys.executable).with_name("lookalike"), *words]
    started, peak = time.monotonic(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, *(one.memory_info().rss for one in [process, *process.children()]))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05)
    assert process.returncode == 0, words
    return f"{time.monotonic() - started:.1f} s, {peak / 1e9:.2f} GB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="the inputs are kept here")
    parser.add_argument("index", help="an index to search")
    arguments = parser.parse_args()
    for name, (build, size) in CASES.items():
        path = arguments.scratch.resolve() / Path(name).stem / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            bpy.ops.wm.read_homefile(use_empty=True)
            build(size)
            WRITERS[path.suffix](filepath=str(path))
        with tempfile.TemporaryDirectory() as index:
            line = f"{name}: index {measure('index', path.parent, '--index', index)}"
        if build != kit:
            line += f"; search {measure('search', path, '--index', arguments.index)}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
    # Some bpy versions hang or crash while shutting down.
    os._exit(0)
