"""Bringing an asset into the scene as one root object, with anything else parented to it."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..bpy_render.extract import SceneGeometry, metres_a_unit, with_descendants
from ..core.errors import UnusableFileError
from ..core.geometry.mesh import Mesh
from ..core.limits import Limits
from ..headless.panel.messages import Choice
from .loading import all_or_nothing, load_blocks, load_copy, saved_matrix
from .query import PLACE_IN_ASSET, SOURCE_NAME, SOURCE_PATH


def bring_in(asset: Choice, collection: Any, link: bool = False) -> Any:
    """A fresh copy of the asset at the world's origin, in `collection`. Returns its root."""
    path = asset.path
    if not path.is_file():
        raise UnusableFileError(f"{path} is missing. Is its drive connected?")
    if bpy.data.filepath and path.samefile(bpy.data.filepath):
        raise UnusableFileError(f"'{asset.name}' is in the open file. Duplicate it instead.")
    scale = asset.unit / metres_a_unit(bpy.context.scene)
    with all_or_nothing() as before:
        if link:
            root = _link(asset, collection, scale)
        else:
            objects, origin = load_copy(asset, collection, before)
            origin = _origin(asset, objects, objects) if origin is None else origin
            to_origin = Matrix.Scale(scale, 4) @ Matrix.Translation(-origin)
            root = _single_root(objects, to_origin, asset.name, collection)
    mark(root, asset)
    return root


def mark(root: Any, asset: Choice) -> None:
    """Note on each object which asset it belongs to, and on each part how it lies in it."""
    bpy.context.view_layer.update()
    to_root = root.matrix_world.inverted_safe()
    for member in with_descendants([root]):
        member[SOURCE_PATH], member[SOURCE_NAME] = str(asset.path), asset.name
        member[PLACE_IN_ASSET] = np.ravel(to_root @ member.matrix_world).tolist()
    del root[PLACE_IN_ASSET]


def new_handle(name: str, collection: Any) -> Any:
    handle = bpy.data.objects.new(name, None)
    handle.empty_display_size = 0.1
    collection.objects.link(handle)
    return handle


def size_and_foot(mesh: Mesh) -> tuple[float, Any]:
    """The longest side of the box around the mesh, and the middle of its underside."""
    if not len(mesh.triangles):
        return 0.0, Vector()
    low, high = mesh.bounds()
    return float((high - low).max()), Vector([*(low[:2] + high[:2]) / 2, low[2]])


def is_neutral(matrix: Any) -> bool:
    return np.allclose(matrix, np.eye(4), atol=1e-5)


def _link(asset: Choice, collection: Any, scale: float) -> Any:
    """Linked objects cannot be moved, so they are shown through a collection instance."""
    blocks, root = load_blocks(asset, link=True), new_handle(asset.name, collection)
    root.instance_type = "COLLECTION"
    if asset.kind == "collection":
        root.instance_collection = blocks[0]
    else:
        shown = root.instance_collection = bpy.data.collections.new(asset.name)
        for member in blocks:
            shown.objects.link(member)
        shown.instance_offset = _origin(asset, blocks, [root])
    root.scale = (scale,) * 3
    return root


def _origin(asset: Choice, objects: list[Any], showing: list[Any]) -> Any:
    """The main object's origin or else the file's; but the asset's foot if that is far from it."""
    roots = [member for member in objects if member.parent not in objects]
    anchor = objects[0] if asset.kind == "object" else roots[0] if len(roots) == 1 else None
    origin = saved_matrix(anchor).to_translation() if anchor else Vector()
    geometry = SceneGeometry(bpy.context.evaluated_depsgraph_get(), showing)
    size, foot = size_and_foot(geometry.mesh(showing, Limits()))
    return foot if 0 < 2 * size < (foot - origin).length else origin


def _single_root(objects: list[Any], to_origin: Any, name: str, collection: Any) -> Any:
    """A root with no transform of its own, so that it can take any other object's."""
    roots = [member for member in objects if member.parent not in objects]
    if len(roots) == 1 and not roots[0].animation_data and not roots[0].constraints:
        root = roots[0]
        own = to_origin @ saved_matrix(root)
        if is_neutral(own) or (len(objects) == 1 and _can_bake(root) and not own.is_negative):
            if not is_neutral(own):
                root.data.transform(own, shape_keys=True)
            root.matrix_world = Matrix()
            return root
    root = new_handle(name, collection)
    for member in roots:
        member.parent, member.matrix_parent_inverse = root, to_origin
    return root


def _can_bake(member: Any) -> bool:
    """Modifiers and procedural textures depend on the mesh's own coordinates."""
    trees = [slot.material.node_tree for slot in member.material_slots if slot.material]
    kinds = {node.type for tree in filter(None, trees) for node in tree.nodes} - {"TEX_IMAGE"}
    is_procedural = any(kind.startswith(("TEX_", "GROUP")) for kind in kinds)
    return member.type == "MESH" and not (member.modifiers or member.data.library or is_procedural)
