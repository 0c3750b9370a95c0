"""Bringing an asset into the scene as one root object, with anything else parented to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix

from ..bpy_render.extract import with_descendants
from ..bpy_render.importers import import_file
from ..core.errors import UnusableFileError
from ..core.mesh import Y_TO_Z
from .query import SOURCE_NAME, SOURCE_PATH

Asset = dict[str, Any]
_DATA = ("objects", "collections", "meshes", "materials", "images", "armatures", "actions")


def bring_in(asset: Asset, collection: Any, link: bool = False) -> Any:
    """A fresh copy of the asset at the world's origin, in `collection`. Returns its root."""
    path = Path(asset["path"])
    if not path.is_file():
        raise UnusableFileError(f"{path} is missing. Is its drive connected?")
    if bpy.data.filepath and path.samefile(bpy.data.filepath):
        raise UnusableFileError(f"'{asset['name']}' is in the open file. Duplicate it instead.")
    with _all_or_nothing():
        if link:
            root = _link(asset)
            collection.objects.link(root)
        else:
            objects, origin = (_append if path.suffix.lower() == ".blend" else _import)(asset)
            for member in objects:
                for holder in member.users_collection:
                    holder.objects.unlink(member)
                collection.objects.link(member)
            root = _single_root(objects, origin, asset, collection)
    for member in with_descendants([root]):
        member[SOURCE_PATH], member[SOURCE_NAME] = asset["path"], asset["name"]
    return root


@contextmanager
def _all_or_nothing() -> Iterator[None]:
    def blocks() -> set[Any]:
        return {block for kind in _DATA for block in getattr(bpy.data, kind)}

    before = blocks()
    try:
        yield
    except BaseException:
        bpy.data.batch_remove(blocks() - before)
        raise


def _load(asset: Asset, link: bool) -> list[Any]:
    """The asset's collection, or its objects."""
    is_collection = asset["kind"] == "collection"
    kind = "collections" if is_collection else "objects"
    wanted = [asset["name"]] if is_collection else asset["members"]
    try:
        with bpy.data.libraries.load(asset["path"], link=link) as (source, target):
            available = set(getattr(source, kind))
            setattr(target, kind, [name for name in wanted if name in available])
    except OSError as error:
        raise UnusableFileError(f"Blender cannot read it: {error}") from error
    blocks = list(filter(None, getattr(target, kind)))
    if not blocks or len(blocks) < len(wanted):
        raise UnusableFileError(f"'{asset['name']}' has changed in its file. Update its library.")
    # A whole file's cameras and lamps are its studio, not a part of the asset.
    return [one for one in blocks if asset["kind"] != "file" or one.type not in {"CAMERA", "LIGHT"}]


def _append(asset: Asset) -> tuple[list[Any], Any]:
    before = set(bpy.data.objects)
    blocks = _load(asset, link=False)
    origin = None
    objects = blocks
    if asset["kind"] == "collection":
        objects, origin = list(blocks[0].all_objects), blocks[0].instance_offset.copy()
        hidden = [child for child in blocks[0].children_recursive if child.hide_render]
        for member in (member for child in hidden for member in child.all_objects):
            member.hide_render = member.hide_viewport = True
        bpy.data.batch_remove(
            [one for one in [*blocks, *blocks[0].children_recursive] if not one.library]
        )
    # Parents, armatures and cutters come along unasked, and have to move with the rest.
    instanced = {one for holder in bpy.data.collections for one in holder.objects}
    helpers = set(bpy.data.objects) - before - set(objects) - instanced
    for helper in helpers:
        if helper.type not in {"EMPTY", "ARMATURE"}:
            helper.hide_render = helper.hide_viewport = True
    if asset["kind"] == "object":
        objects[0].hide_render = objects[0].hide_viewport = False
    objects = [one for one in [*objects, *helpers] if not one.library]
    for member in objects:
        member.asset_clear()
    return objects, origin


def _import(asset: Asset) -> tuple[list[Any], Any]:
    render = bpy.context.scene.render
    timing = render.fps, render.fps_base
    objects_before, collections_before = set(bpy.data.objects), set(bpy.data.collections)
    try:
        import_file(Path(asset["path"]))
    finally:
        render.fps, render.fps_base = timing
    shown = [one for one in bpy.context.view_layer.objects if one not in objects_before]
    if asset["kind"] == "object":
        # Names that the scene already has were given a number.
        named = [one for one in shown if asset["name"] in (one.name, one.name.rpartition(".")[0])]
        wanted = with_descendants(sorted(named, key=lambda one: one.name != asset["name"])[:1])
    else:
        wanted = [one for one in shown if one.type not in {"CAMERA", "LIGHT"} or one.children]
    if not wanted:
        raise UnusableFileError(f"'{asset['name']}' has changed in its file. Update its library.")
    bpy.context.view_layer.update()
    turn = Matrix(Y_TO_Z.tolist()).to_4x4() if asset["y_up"] else Matrix()
    for member in (one for one in wanted if one.parent not in wanted):
        placed = turn @ member.matrix_world
        member.parent, member.matrix_world = None, placed
    new_collections = set(bpy.data.collections) - collections_before
    in_scene = new_collections.intersection(bpy.context.scene.collection.children_recursive)
    instanced = {one.instance_collection for one in wanted}
    bpy.data.batch_remove([*set(shown).difference(wanted), *(in_scene - instanced)])
    return wanted, None


def _link(asset: Asset) -> Any:
    """Linked objects cannot be moved, so they are shown through a collection instance."""
    blocks = _load(asset, link=True)
    if asset["kind"] == "collection":
        shown = blocks[0]
    else:
        shown = bpy.data.collections.new(asset["name"])
        for member in blocks:
            shown.objects.link(member)
        if asset["kind"] == "object":
            shown.instance_offset = _saved_matrix(blocks[0]).translation
    root = bpy.data.objects.new(asset["name"], None)
    root.instance_type, root.instance_collection = "COLLECTION", shown
    root.empty_display_size = 0.1
    return root


def _saved_matrix(member: Any) -> Any:
    """The world matrix of an object that has not been evaluated yet."""
    if not member.parent:
        return member.matrix_basis
    return _saved_matrix(member.parent) @ member.matrix_parent_inverse @ member.matrix_basis


def _single_root(objects: list[Any], origin: Any, asset: Asset, collection: Any) -> Any:
    """A root with no transform of its own, so that it can take any other object's."""
    bpy.context.view_layer.update()
    roots = [member for member in objects if member.parent not in objects]
    if origin is None:
        anchor = objects[0] if asset["kind"] == "object" else roots[0] if len(roots) == 1 else None
        origin = anchor.matrix_world.translation if anchor else Matrix().translation
    to_origin = Matrix.Translation(-origin)
    if len(roots) == 1 and not roots[0].animation_data and not roots[0].constraints:
        root = roots[0]
        own = to_origin @ root.matrix_world
        is_plain = root.type == "MESH" and len(objects) == 1 and not root.modifiers
        is_neutral = all(
            abs(a - b) < 1e-6
            for x, y in zip(own, Matrix(), strict=True)
            for a, b in zip(x, y, strict=True)
        )
        if is_neutral or (is_plain and not root.data.library and not own.is_negative):
            if not is_neutral:
                root.data.transform(own, shape_keys=True)
            root.matrix_world = Matrix()
            return root
    root = bpy.data.objects.new(asset["name"], None)
    root.empty_display_size = 0.1
    collection.objects.link(root)
    for member in roots:
        member.parent, member.matrix_parent_inverse = root, to_origin
    return root
