"""Drawing with Blender's `gpu` module. Starting it without GL aborts the whole process."""

from functools import cache
from typing import Any

import bpy
import gpu
import numpy as np
from mathutils import Matrix

from ..core.geometry.mesh import Array, Mesh
from ..core.pictures.loops import AMBIENT, LIGHTS
from .cameras import camera_projection, new_camera

_VERTEX_SOURCE = """
void main() {
    seen = (shot * vec4(position, 1.0)).xyz;
    gl_Position = projection * vec4(seen, 1.0);
}"""
# Screen-space derivatives give the flat normal, always on the camera's side of the face.
_FRAGMENT_SOURCE = """
void main() {
    vec3 normal = normalize(cross(normalize(dFdx(seen)), normalize(dFdy(seen))));
    normal = normal.z < 0.0 ? -normal : normal;
    pixel = vec4(vec3(BRIGHTNESS), 1.0);
}"""
# Metal takes back freed buffers only during a render, and only when over 120 have gathered.
_PICTURES_BETWEEN_RENDERS = 128
_pictures_since_render = 0


def start() -> str:
    """Make `gpu` usable in a background Blender, and name the device that it draws on."""
    if hasattr(gpu, "init"):
        gpu.init()
    else:
        # Older versions have a GL context only once they have rendered something.
        _render_empty_scene()
    _shader()
    return str(gpu.platform.renderer_get())


def draw(mesh: Mesh, shots: Array, size: int) -> Array:
    """(v, size, size, 4) linear RGBA bytes, one picture for each of `shots` (v, 4, 4)."""
    shader = _shader()
    batch = _batch(mesh)
    pictures = np.empty((len(shots), size, size, 4), np.uint8)
    with _canvas(size).bind():
        framebuffer = gpu.state.active_framebuffer_get()
        gpu.state.depth_test_set("LESS")
        gpu.state.depth_mask_set(True)
        shader.bind()
        shader.uniform_float("projection", Matrix(camera_projection().tolist()))
        for picture, shot in zip(pictures, shots, strict=True):
            framebuffer.clear(color=(0.0, 0.0, 0.0, 0.0), depth=1.0)
            shader.uniform_float("shot", Matrix(shot.tolist()))
            batch.draw(shader)
            pixels = framebuffer.read_color(0, 0, size, size, 4, 0, "UBYTE")
            # Only a flat buffer reports its strides correctly.
            pixels.dimensions = picture.size
            picture[::-1] = np.frombuffer(pixels, np.uint8).reshape(picture.shape)
    if gpu.platform.backend_type_get() == "METAL":
        _recycle_buffers(len(shots))
    return pictures


def _recycle_buffers(pictures: int) -> None:
    """Each picture that is read back leaves a buffer of its size, which would never be reused."""
    global _pictures_since_render
    _pictures_since_render += pictures
    if _pictures_since_render >= _PICTURES_BETWEEN_RENDERS:
        _render_empty_scene()
        _pictures_since_render = 0


def _render_empty_scene() -> None:
    scene = bpy.data.scenes.new("Lookalike")
    scene.camera = new_camera()
    scene.render.engine = "BLENDER_WORKBENCH"
    scene.render.resolution_x = scene.render.resolution_y = 8
    scene.display.render_aa = "OFF"
    bpy.ops.render.render(scene=scene.name)
    bpy.data.batch_remove([scene, scene.camera, scene.camera.data])


@cache
def _canvas(size: int) -> Any:
    return gpu.types.GPUOffScreen(size, size)


def _batch(mesh: Mesh) -> Any:
    layout = gpu.types.GPUVertFormat()
    layout.attr_add(id="position", comp_type="F32", len=3, fetch_mode="FLOAT")
    buffer = gpu.types.GPUVertBuf(layout, len(mesh.vertices))
    buffer.attr_fill("position", np.ascontiguousarray(mesh.vertices, np.float32))
    indices = np.ascontiguousarray(mesh.triangles, np.int32)
    elements = gpu.types.GPUIndexBuf(type="TRIS", seq=indices)
    return gpu.types.GPUBatch(type="TRIS", buf=buffer, elem=elements)


@cache
def _shader() -> Any:
    info = gpu.types.GPUShaderCreateInfo()
    varying = gpu.types.GPUStageInterfaceInfo("lookalike")
    varying.smooth("VEC3", "seen")
    info.vertex_in(0, "VEC3", "position")
    info.vertex_out(varying)
    info.push_constant("MAT4", "shot")
    info.push_constant("MAT4", "projection")
    info.fragment_out(0, "VEC4", "pixel")
    lights = (f"{weight} * max(0.0, dot(normal, vec3{towards}))" for weight, towards in LIGHTS)
    info.define("BRIGHTNESS", " + ".join([str(AMBIENT), *lights]))
    info.vertex_source(_VERTEX_SOURCE)
    info.fragment_source(_FRAGMENT_SOURCE)
    return gpu.shader.create_from_info(info)
