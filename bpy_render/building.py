"""Making Blender objects of what our own readers found."""

from functools import cache
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.formats.nodes import Node, Paint, Polygons
from ..core.geometry.mesh import Array
from .node_trees import new_node_material

_COLOURS = "Color"


def add_nodes(roots: list[Node]) -> None:
    """Add an object for each node to the active collection. Instances share their mesh."""
    material = cache(_material)

    @cache
    def data_of(mesh: Polygons) -> Any:
        data = _mesh(mesh)
        for paint in dict.fromkeys(faces.paint for faces in mesh.faces):
            data.materials.append(material(paint) if paint else None)
        if not any(data.materials):
            data.materials.clear()
        return data

    def add(node: Node, parent: Any) -> None:
        matrix = Matrix(node.matrix.tolist())
        rebuilt = np.array(Matrix.LocRotScale(*matrix.decompose()))[:3, :3]
        is_sheared = np.abs(rebuilt - node.matrix[:3, :3]).max() > 1e-4 * np.abs(rebuilt).max()
        if is_sheared and not parent:
            add(Node(node.name, children=[node]), None)
            return
        data = data_of(node.mesh) if node.mesh and node.mesh.faces else None
        member = bpy.data.objects.new(node.name, data)
        bpy.context.collection.objects.link(member)
        member.parent = parent
        # An object's own transform cannot hold a shear.
        if is_sheared:
            member.matrix_parent_inverse = matrix
        else:
            member.matrix_basis = matrix
        for child in node.children:
            add(child, member)

    for root in roots:
        add(root, None)


def mesh_of_corners(name: str, vertices: Array, sizes: Array, corners: Array) -> Any:
    """A flat-shaded Blender mesh whose faces have `sizes` of the `corners` each."""
    data = bpy.data.meshes.new(name)
    data.vertices.add(len(vertices))
    data.vertices.foreach_set("co", vertices.astype(np.float32).ravel())
    data.loops.add(len(corners))
    data.loops.foreach_set("vertex_index", corners.astype(np.int32))
    data.polygons.add(len(sizes))
    data.polygons.foreach_set("loop_start", (sizes.cumsum() - sizes).astype(np.int32))
    data.update(calc_edges=True)
    data.shade_flat()
    return data


def _mesh(mesh: Polygons) -> Any:
    sizes = np.concatenate([faces.sizes for faces in mesh.faces])
    is_face = sizes > 2
    kept = np.repeat(is_face, sizes)
    corners = np.concatenate([faces.corners for faces in mesh.faces])[kept]
    used, corners = np.unique(corners, return_inverse=True)
    data = mesh_of_corners(mesh.name, mesh.vertices[used], sizes[is_face], corners)

    def joined(name: str, default: tuple[float, ...]) -> Array | None:
        arrays = [getattr(faces, name) for faces in mesh.faces]
        if all(array is None for array in arrays) or not kept.any():
            return None
        filled = [
            np.tile(default, (len(faces.corners), 1)) if array is None else array
            for faces, array in zip(mesh.faces, arrays, strict=True)
        ]
        return np.nan_to_num(np.concatenate(filled)[kept].astype(np.float32)).ravel()

    paints = list(dict.fromkeys(faces.paint for faces in mesh.faces))
    slots = [np.full(len(faces.sizes), paints.index(faces.paint)) for faces in mesh.faces]
    data.polygons.foreach_set("material_index", np.concatenate(slots)[is_face].astype(np.int32))
    if (uvs := joined("uvs", (0, 0))) is not None:
        data.uv_layers.new().uv.foreach_set("vector", uvs)
    if (colours := joined("srgb_colours", (1, 1, 1, 1))) is not None:
        layer = data.color_attributes.new(_COLOURS, "BYTE_COLOR", "CORNER")
        layer.data.foreach_set("color_srgb", colours)
        data.color_attributes.active_color_name = _COLOURS
        data.color_attributes.default_color_name = _COLOURS
    # Validating drops bad faces, so the normals go through it as an attribute.
    if (normals := joined("normals", (0, 0, 0))) is not None:
        data.attributes.new("normals", "FLOAT_VECTOR", "CORNER").data.foreach_set("vector", normals)
    data.validate()
    if normals is not None:
        _shade(data)
    return data


def _shade(data: Any) -> None:
    normals = np.empty((len(data.loops), 3), np.float32)
    data.attributes["normals"].data.foreach_get("vector", normals.ravel())
    data.attributes.remove(data.attributes["normals"])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    data.shade_smooth()
    data.normals_split_custom_set(normals / np.where(lengths > 0, lengths, 1))


def _material(paint: Paint) -> Any:
    material = new_node_material(paint.name)
    material.diffuse_color = paint.colour
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shader = next(node for node in nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value = (*paint.colour[:3], 1)
    shader.inputs["Alpha"].default_value = paint.colour[3]
    if paint.texture:
        source = nodes.new("ShaderNodeTexImage")
        # Unlike loading, this works for a picture that is still to be found.
        source.image = bpy.data.images.new(paint.texture.name, 1, 1)
        source.image.source, source.image.filepath = "FILE", str(paint.texture)
        if paint.cut_out:
            links.new(source.outputs["Alpha"], shader.inputs["Alpha"])
    elif paint.by_corner:
        source = nodes.new("ShaderNodeVertexColor")
        source.layer_name = _COLOURS
    else:
        return material
    source.location = shader.location.x - 300, shader.location.y
    links.new(source.outputs["Color"], shader.inputs["Base Color"])
    return material
