"""Writes a small library of generated props, and a few more to search it with.

Usage: demo_library.py FOLDER
"""

import itertools
import os
import random
import sys
from pathlib import Path

import bpy

COLOURS = [
    (0.55, 0.27, 0.1),
    (0.8, 0.6, 0.35),
    (0.15, 0.35, 0.6),
    (0.7, 0.15, 0.12),
    (0.2, 0.5, 0.25),
]


def part(kind, centre, size, colour, **options):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(location=centre, **options)
    bpy.context.object.scale = [side / 2 for side in size]
    material = bpy.data.materials.new("paint")
    material.diffuse_color = (*colour, 1)
    if material.node_tree is None:
        material.use_nodes = True
    material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (*colour, 1)
    bpy.context.object.data.materials.append(material)


def legs(vary, width, depth, height, colour):
    thickness, kind = 0.05 * vary(), random.choice(["cube", "cylinder"])
    for x, y in itertools.product((-0.44, 0.44), repeat=2):
        part(kind, (x * width, y * depth, height / 2), (thickness, thickness, height), colour)


def chair(vary, first, second):
    width, seat, back = 0.45 * vary(), 0.45 * vary(), 0.5 * vary()
    legs(vary, width, width, seat, first)
    part("cube", (0, 0, seat), (width, width, 0.05), second)
    slats = random.randint(2, 5)
    for slat in range(slats):
        x = (slat / (slats - 1) - 0.5) * 0.88 * width
        part("cube", (x, 0.44 * width, seat + back / 2), (0.04, 0.03, back), first)
    part("cube", (0, 0.44 * width, seat + back), (width, 0.04, 0.1 * vary()), first)


def table(vary, first, second):
    width, depth, height = 1.4 * vary(), 0.8 * vary(), 0.75 * vary()
    legs(vary, width, depth, height, first)
    part("cube", (0, 0, height), (width, depth, 0.06 * vary()), second)


def lamp(vary, first, second):
    height, shade = 0.7 * vary(), 0.4 * vary()
    part("cylinder", (0, 0, 0.02), (0.25 * vary(),) * 2 + (0.04,), first)
    part("cylinder", (0, 0, height / 2), (0.03, 0.03, height), first)
    part("cone", (0, 0, height), (shade, shade, 0.25 * vary()), second, radius2=0.55 * vary())


def sofa(vary, first, second):
    width, arm = 1.9 * vary(), 0.6 * vary()
    part("cube", (0, 0, 0.2), (width, 0.85, 0.3), first)
    part("cube", (0, 0.35, 0.5), (width, 0.2, 0.8 * vary()), first)
    for side in (-1, 1):
        part("cube", (side * width / 2, 0, arm / 2), (0.2, 0.9, arm), first)
        part("cube", (side * width / 4.4, -0.08, 0.42), (width / 2.4, 0.68, 0.14), second)


def tree(vary, first, second):
    part("cylinder", (0, 0, 0.4), (0.3, 0.3, 0.8), COLOURS[0], vertices=8)
    for tier in range(random.randint(2, 4)):
        width = (2 - 0.4 * tier) * vary()
        part("cone", (0, 0, 1.3 + 0.7 * tier), (width, width, 1.3), COLOURS[4], vertices=10)


def write(build, path):
    bpy.ops.wm.read_homefile(use_empty=True)
    build(lambda: random.uniform(0.75, 1.25), *random.sample(COLOURS, 2))
    path.parent.mkdir(parents=True, exist_ok=True)
    save = {
        ".glb": bpy.ops.export_scene.gltf,
        ".obj": bpy.ops.wm.obj_export,
        ".fbx": bpy.ops.export_scene.fbx,
        ".blend": bpy.ops.wm.save_as_mainfile,
    }
    if not path.exists():
        save[path.suffix](filepath=str(path))


def main(folder):
    random.seed(1)
    for build in (chair, table, lamp, sofa, tree):
        name = build.__name__
        for number, suffix in enumerate([".glb", ".obj", ".fbx", ".blend", ".glb"], 1):
            write(build, folder / "library" / name / f"{name}_{number}{suffix}")
    for build in (chair, lamp, sofa):
        write(build, folder / "queries" / f"new_{build.__name__}.glb")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
    # Some bpy versions hang or crash while shutting down.
    os._exit(0)
