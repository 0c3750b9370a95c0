"""Drawing with Cycles, which needs no GL: one render of an atlas of emitting instances."""

import math
import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.geometry.mesh import Array, Mesh
from ..core.pictures.loops import AMBIENT, LIGHTS
from .cameras import new_camera
from .importers import new_mesh
from .node_trees import new_node_material


def start() -> str:
    if "cycles" not in bpy.context.preferences.addons:
        raise RuntimeError("this Blender has no Cycles")
    return "Cycles on the CPU"


def draw(mesh: Mesh, shots: Array, size: int) -> Array:
    """(v, size, size, 4) linear RGBA bytes, one picture for each of `shots` (v, 4, 4)."""
    columns = math.ceil(math.sqrt(len(shots)))
    rows = math.ceil(len(shots) / columns)
    scene = _new_scene(columns * size, rows * size)
    scene.camera = new_camera(width=2.0 * columns)
    data = _new_surface(mesh)
    for view, shot in enumerate(shots):
        row, column = divmod(view, columns)
        cell = Matrix.Translation((2 * column + 1 - columns, rows - 2 * row - 1, 0))
        instance = bpy.data.objects.new("Lookalike", data)
        instance.matrix_world = cell @ Matrix(shot.tolist())
        scene.collection.objects.link(instance)
    try:
        atlas = _render(scene).reshape(rows * size, columns * size, 4)[::-1]
    finally:
        camera = scene.camera
        bpy.data.batch_remove([*scene.objects, *data.materials, data, camera, camera.data, scene])
    pictures = atlas.reshape(rows, size, columns, size, 4).swapaxes(1, 2).reshape(-1, size, size, 4)
    return np.rint(pictures[: len(shots)].clip(0, 1) * 255).astype(np.uint8)


def _render(scene: Any) -> Array:
    # Python cannot read the pixels of a render result, only those of a saved picture.
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = str(Path(folder, "atlas.exr"))
        bpy.ops.render.render(scene=scene.name, write_still=True)
        image = bpy.data.images.load(scene.render.filepath)
        pixels = np.empty(len(image.pixels), np.float32)
        image.pixels.foreach_get(pixels)
        bpy.data.images.remove(image)
    return pixels


def _new_scene(width: int, height: int) -> Any:
    scene = bpy.data.scenes.new("Lookalike")
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    render.resolution_x, render.resolution_y, render.resolution_percentage = width, height, 100
    render.film_transparent = True
    render.use_compositing = render.use_sequencer = False
    render.image_settings.file_format = "OPEN_EXR"
    render.image_settings.color_mode = "RGBA"
    render.image_settings.exr_codec = "NONE"
    cycles.device, cycles.samples, cycles.max_bounces = "CPU", 1, 0
    cycles.use_denoising = cycles.use_adaptive_sampling = False
    # The narrowest filter samples each pixel at its centre, as a rasteriser does.
    cycles.pixel_filter_type, cycles.filter_width = "GAUSSIAN", 0.01
    return scene


def _new_surface(mesh: Mesh) -> Any:
    data = new_mesh("Lookalike", mesh.vertices, [mesh.triangles])
    data.materials.append(_new_material())
    return data


def _new_material() -> Any:
    material = new_node_material("Lookalike")
    material.cycles.emission_sampling = "NONE"
    tree = material.node_tree
    tree.nodes.clear()

    def node(kind: str, *inputs: Any, **settings: str) -> Any:
        new = tree.nodes.new(f"ShaderNode{kind}")
        for name, value in settings.items():
            setattr(new, name, value)
        for socket, given in zip(new.inputs, inputs, strict=False):
            if isinstance(given, bpy.types.NodeSocket):
                tree.links.new(given, socket)
            else:
                socket.default_value = given
        return new.outputs

    # Cycles turns the normal to face the ray, and the atlas's world axes are the camera's.
    normal = node("NewGeometry")["True Normal"]
    brightness = AMBIENT
    for weight, towards in LIGHTS:
        facing = node("VectorMath", normal, towards, operation="DOT_PRODUCT")["Value"]
        lit = node("Math", facing, 0.0, operation="MAXIMUM")[0]
        brightness = node("Math", lit, weight, brightness, operation="MULTIPLY_ADD")[0]
    node("OutputMaterial", node("Emission", (1, 1, 1, 1), brightness)[0])
    return material
