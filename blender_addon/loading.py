"""Loading an asset's objects from its file, and nothing else that the file holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from mathutils import Matrix

from ..bpy_render.blend_file import STUDIO, rendered_objects
from ..bpy_render.extract import HANDLES, with_descendants
from ..bpy_render.importers import import_file
from ..bpy_render.pop_in import hold_grown_pose
from ..core.errors import UnusableFileError
from ..core.geometry.mesh import Y_TO_Z
from ..headless.panel.messages import Choice
from .reuse import uses_by_user

# Blender removes these with their owners, and cannot remove them separately.
_OWNED = (bpy.types.Key, bpy.types.Library)


class Before:
    """The data that there is now, and the selection, which importers change."""

    def __init__(self) -> None:
        objects = bpy.context.view_layer.objects
        self.blocks = set(bpy.data.user_map())
        self._selected, self._active = list(objects.selected), objects.active

    def added(self) -> set[Any]:
        return set(bpy.data.user_map()) - self.blocks

    def restore(self, added: set[Any]) -> None:
        bpy.data.batch_remove([block for block in added if not isinstance(block, _OWNED)])
        bpy.context.view_layer.objects.active = self._active
        for member in self._selected:
            member.select_set(True)


@contextmanager
def all_or_nothing() -> Iterator[set[Any]]:
    """Gives the data that there is now, and removes any other if the block fails."""
    before = Before()
    try:
        yield before.blocks
    except BaseException:
        before.restore(before.added())
        raise


def load_blend(asset: Choice, link: bool) -> tuple[list[Any], set[Any], Any]:
    """The asset's objects, those of them that its index leaves out, and its collection if any."""
    try:
        with bpy.data.libraries.load(str(asset.path), link=link) as (source, target):
            available = set(source.objects)
            names = [name for name in asset.members if name in available]
            # Blender turns this list into the objects.
            target.objects = list(names)
            if asset.kind == "collection" and asset.name in source.collections:
                target.collections = [asset.name]
    except OSError as error:
        raise UnusableFileError(f"Blender cannot read it: {error}") from error
    collection = next(iter(target.collections), None)
    objects = rendered_objects(collection) if collection else list(filter(None, target.objects))
    is_complete = collection if asset.kind == "collection" else len(objects) == len(asset.members)
    if not (is_complete and objects):
        raise _changed(asset)
    unwanted = {one.name for one in asset.left_out}
    left_out = {one for name, one in zip(names, target.objects, strict=True) if name in unwanted}
    # The cameras and lights of a whole file are not a part of the asset.
    objects = [one for one in objects if asset.kind != "file" or one.type not in STUDIO]
    return objects, left_out, collection


def load_copy(asset: Choice, collection: Any, before: set[Any]) -> tuple[list[Any], Any]:
    """Fresh objects in `collection`, and the origin that the asset names for itself, if any."""
    origin = None
    is_blend = asset.path.suffix.lower() == ".blend"
    if is_blend:
        shown, left_out, own = load_blend(asset, link=False)
        origin = own.instance_offset.copy() if own else None
    else:
        shown = _import(asset)
        # In an imported file, this stands for the format's own visibility.
        left_out = {one for one in shown if one.hide_viewport and asset.left_out}
    shown = [one.make_local() if one.library else one for one in shown]
    needed = _remove_unneeded(shown, before)
    instanced = _set_aside_instanced(shown, needed)
    # Blender also appends parents, armatures and cutters, which have to move with the rest.
    helpers = [one for one in needed - instanced - set(shown) if isinstance(one, bpy.types.Object)]
    for member in [*shown, *helpers]:
        for holder in set(member.users_collection) - needed:
            holder.objects.unlink(member)
        collection.objects.link(member)
    for member in shown:
        member.hide_render = member.hide_viewport = member in left_out
    if is_blend:
        hold_grown_pose(shown, bpy.context.scene.frame_current)
    for helper in (one for one in helpers if one.type not in HANDLES):
        helper.hide_render = helper.hide_viewport = True
    for block in needed:
        if block.asset_data:
            block.asset_clear()
    return [*shown, *helpers], origin


def saved_matrix(member: Any) -> Any:
    """The world matrix of an object that has not been evaluated yet."""
    if not member.parent:
        return member.matrix_basis
    return saved_matrix(member.parent) @ member.matrix_parent_inverse @ member.matrix_basis


def _changed(asset: Choice) -> UnusableFileError:
    return UnusableFileError(f"'{asset.name}' has changed in its file. Update its library.")


def _import(asset: Choice) -> list[Any]:
    scene, layer, before = bpy.context.scene, bpy.context.view_layer, set(bpy.data.objects)
    render, units = scene.render, scene.unit_settings
    kept = render.fps, render.fps_base, units.scale_length, layer.active_layer_collection
    # Only some importers apply the scene's unit scale, so all run with a scale of 1.
    units.scale_length, layer.active_layer_collection = 1, layer.layer_collection
    try:
        import_file(asset.path)
    except UnusableFileError as error:
        raise UnusableFileError(f"{asset.path.name}: {error}") from error
    finally:
        render.fps, render.fps_base, units.scale_length, layer.active_layer_collection = kept
    shown = [one for one in rendered_objects() if one not in before]
    if asset.kind == "object":
        # Names that the scene already has were given a number.
        named = [one for one in shown if asset.name in (one.name, one.name.rpartition(".")[0])]
        wanted = with_descendants(sorted(named, key=lambda one: one.name != asset.name)[:1])
    else:
        wanted = [one for one in shown if one.type not in STUDIO or one.children]
    if not wanted:
        raise _changed(asset)
    layer.update()
    turn = Matrix(Y_TO_Z.tolist()).to_4x4() if asset.y_up else Matrix()
    for member in (one for one in wanted if one.parent not in wanted):
        placed = turn @ member.matrix_world
        member.parent, member.matrix_world = None, placed
    return wanted


def _remove_unneeded(shown: list[Any], before: set[Any]) -> set[Any]:
    """Remove the new data that `shown` does not need, and return the local data that it does."""
    uses, added = uses_by_user(), set(bpy.data.user_map()) - before
    # A driver that reads the frame rate brings its whole scene along.
    scenes = {block for block in added if isinstance(block, bpy.types.Scene)}
    needed, reached = set(), set(shown)
    while reached:
        needed |= reached
        reached = {block for user in reached for block in uses[user] & added} - scenes - needed
    for scene in scenes:
        scene.user_remap(bpy.context.scene)
    # A rig's other animations have no user yet.
    spared = (*_OWNED, bpy.types.Action)
    bpy.data.batch_remove([block for block in added - needed if not isinstance(block, spared)])
    return {block for block in needed if not block.library}


def _set_aside_instanced(shown: list[Any], needed: set[Any]) -> set[Any]:
    """The objects that are shown through instances. They must stay put, or would move twice."""
    cutters = {
        modifier.collection
        for member in shown
        for modifier in member.modifiers
        if modifier.type == "BOOLEAN"
    }
    instanced, moving = set(), set(shown)
    for holder in (one for one in needed - cutters if isinstance(one, bpy.types.Collection)):
        for parent in (bpy.context.scene.collection, *bpy.data.collections):
            if parent not in needed and holder in parent.children[:]:
                parent.children.unlink(holder)
        for member in moving.intersection(holder.objects):
            twin = member.copy()
            twin.parent, twin.matrix_basis = None, saved_matrix(member)
            twin.asset_clear()
            holder.objects.link(twin)
            holder.objects.unlink(member)
        instanced.update(holder.objects)
    return instanced
