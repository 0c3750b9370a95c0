"""Bringing an asset into the scene as one root object, with anything else parented to it."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..bpy_render.extract import SceneGeometry, metres_a_unit, shader_nodes, with_descendants
from ..core.choosing.rules import Rules
from ..core.errors import UnusableFileError
from ..core.geometry.alignment import foot_of
from ..core.geometry.mesh import Mesh
from ..core.limits import Limits
from ..headless.panel.messages import Choice
from .loading import all_or_nothing, load_blend, load_copy, saved_matrix
from .marks import mark
from .reuse import reuse_unedited
from .trimming import trim

# Of the asset's width, depth and height: enough for the handle's axes to reach out of it.
_HANDLE_SIZE = np.array([0.7, 0.7, 0.25])


def bring_in(asset: Choice, rules: Rules, link: bool = False) -> list[Any]:
    """A fresh copy of the asset at the world's origin, in the scene's own collection.

    Its root comes first. `rules` are those of its library.
    """
    path, collection = asset.path, bpy.context.scene.collection
    if not path.is_file():
        raise UnusableFileError(f"{path} is missing. Is its drive connected?")
    if bpy.data.filepath and path.samefile(bpy.data.filepath):
        raise UnusableFileError(f"'{asset.name}' is in the open file. Duplicate it instead.")
    if not asset.key and path.suffix.lower() == ".blend":
        raise UnusableFileError(f"{path.name} has not been read yet. Search again in a while.")
    scale = asset.unit / metres_a_unit(bpy.context.scene)
    with all_or_nothing() as before:
        if link:
            root = _link(asset, scale)
        else:
            objects, origin = load_copy(asset, collection, before)
            if asset.left_out:
                trim(objects, objects[:1] if asset.kind == "object" else [], rules)
            origin = _origin(asset, objects, objects) if origin is None else origin
            to_origin = Matrix.Scale(scale, 4) @ Matrix.Translation(-origin)
            root = _single_root(objects, to_origin, asset.name)
            if asset.kind == "file" and root.name != asset.name:
                root.name = asset.name
                if root.type == "MESH" and not root.data.library:
                    root.data.name = asset.name
            reuse_unedited(before)
        family = with_descendants([root])
        mark(family, str(path), asset.name)
        if root.type == "EMPTY" and len(points := shown_mesh(family).vertices):
            root.empty_display_size = (_HANDLE_SIZE * np.ptp(points, axis=0)).max() / root.scale.x
    return family


def move_to(family: list[Any], collections: list[Any]) -> None:
    """Move the objects from the scene's root collection to `collections`."""
    for member in family:
        bpy.context.scene.collection.objects.unlink(member)
        # A copy of a rigid body is in the simulation's collection already.
        linked = member.users_collection if member.rigid_body else ()
        for collection in set(collections).difference(linked):
            collection.objects.link(member)


def new_handle(name: str) -> Any:
    handle = bpy.data.objects.new(name, None)
    bpy.context.scene.collection.objects.link(handle)
    return handle


def shown_mesh(objects: list[Any]) -> Mesh:
    geometry = SceneGeometry(bpy.context.evaluated_depsgraph_get(), objects)
    return geometry.mesh(objects, Limits()).without_loose_vertices()


def is_neutral(matrix: Any) -> bool:
    return np.allclose(matrix, np.eye(4), atol=1e-5)


def invertible(matrix: Any) -> Any:
    """With 1 for any scale of 0, as on a cube that was flattened into a placeholder."""
    location, rotation, scale = matrix.decompose()
    if all(scale):
        return matrix
    if sum(map(bool, scale)) < 2:
        return Matrix.LocRotScale(location, rotation, None)
    mended, flat = matrix.copy(), list(scale).index(0)
    first, second = matrix.col[(flat + 1) % 3].xyz, matrix.col[(flat + 2) % 3].xyz
    mended.col[flat].xyz = first.cross(second).normalized()
    return mended


def _link(asset: Choice, scale: float) -> Any:
    """Linked objects cannot be moved, so they are shown through a collection instance."""
    objects, left_out, own = load_blend(asset, link=True)
    root = new_handle(asset.name)
    root.instance_type, root.instance_collection = "COLLECTION", own
    if left_out or not own:
        shown = root.instance_collection = bpy.data.collections.new(asset.name)
        for member in (one for one in objects if one not in left_out):
            shown.objects.link(member)
        shown.instance_offset = own.instance_offset if own else _origin(asset, objects, [root])
    root.scale = (scale,) * 3
    return root


def _origin(asset: Choice, objects: list[Any], showing: list[Any]) -> Any:
    """The main object's origin or else the file's; but the asset's foot if that is far from it."""
    roots = [member for member in objects if member.parent not in objects]
    if asset.kind == "object":
        origin = saved_matrix(objects[0]).to_translation()
    else:
        origin = saved_matrix(roots[0]).to_translation() if len(roots) == 1 else Vector()
    if not len((mesh := shown_mesh(showing)).triangles):
        return origin
    low, high = mesh.bounds()
    foot = Vector(foot_of(low, high))
    return foot if 2 * (high - low).max() < (foot - origin).length else origin


def _single_root(objects: list[Any], to_origin: Any, name: str) -> Any:
    """A root with no transform of its own, so that it can take any other object's."""
    roots = [member for member in objects if member.parent not in objects]
    root = roots[0]
    if len(roots) == 1 and not (root.animation_data or root.constraints or root.hide_viewport):
        own = to_origin @ saved_matrix(root)
        if is_neutral(own) or (len(objects) == 1 and _can_bake(root) and not own.is_negative):
            if not is_neutral(own):
                root.data.transform(own, shape_keys=True)
            root.matrix_world = Matrix()
            return root
    root = new_handle(name)
    for member in roots:
        member.parent, member.matrix_parent_inverse = root, to_origin
    return root


def _can_bake(member: Any) -> bool:
    """Modifiers and procedural textures depend on the mesh's own coordinates."""
    kinds = shader_nodes([member]) - {"TEX_IMAGE"}
    is_procedural = any(kind.startswith(("TEX_", "GROUP")) for kind in kinds)
    return member.type == "MESH" and not (member.modifiers or member.data.library or is_procedural)
