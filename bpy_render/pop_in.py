"""Animations that grow a model from nothing, so that their first frame does not show it."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from .actions import curves_of

# A scale below this share of its curve's largest counts as 0.
_COLLAPSED = 0.011
_MOST_FRAMES = 200


def show_grown_frame(objects: Iterable[Any], saved_frame: int | None = None) -> None:
    """Go to a frame that shows `objects`. A `saved_frame` is left only if it shows none of them."""
    if (frame := _grown_frame(list(objects), saved_frame)) is not None:
        bpy.context.scene.frame_set(int(np.ceil(frame - 0.01)))


def hold_grown_pose(objects: Iterable[Any], saved_frame: int | None = None) -> None:
    """Pose `objects` as at that frame, and keep their actions as muted tracks."""
    objects = list(objects)
    if (frame := _grown_frame(objects, saved_frame)) is None:
        return
    for member in filter(curves_of, objects):
        for curve in curves_of(member):
            with suppress(ValueError, TypeError, IndexError):
                member.path_resolve(curve.data_path)[curve.array_index] = curve.evaluate(frame)
        motion = member.animation_data
        stashed = [strip.action for track in motion.nla_tracks for strip in track.strips]
        if motion.action not in stashed:
            track = motion.nla_tracks.new()
            track.strips.new(motion.action.name, int(motion.action.frame_range[0]), motion.action)
            track.mute = True
        motion.action = None


def _grown_frame(objects: list[Any], saved_frame: int | None) -> float | None:
    scaling = [
        (member, curve)
        for member in objects
        for curve in curves_of(member)
        if curve.data_path.endswith("scale") and curve.keyframe_points
    ]
    if not scaling:
        return None
    keys = np.unique([key.co.x for _, curve in scaling for key in curve.keyframe_points])
    keys = keys[np.unique(np.linspace(0, len(keys) - 1, _MOST_FRAMES).astype(int))]
    frames = [keys[0] if saved_frame is None else saved_frame, *keys]
    sizes = np.abs([[curve.evaluate(frame) for frame in frames] for _, curve in scaling])
    peaks = sizes.max(axis=1, keepdims=True)
    shares = np.divide(sizes, peaks, out=np.ones_like(sizes), where=peaks > 0)
    collapsed = shares < _COLLAPSED
    if not collapsed[:, 0].any():
        return None
    # A collapsed child bone may be just an eyelid or a muzzle flash. A root bone hides the rig.
    gone = {
        member
        for (member, curve), at in zip(scaling, collapsed, strict=True)
        if at[0] and not getattr(_bone(member, curve), "parent", None)
    }
    shows_nothing = all(_is_under(one, gone) for one in objects if one.type == "MESH")
    # Parts that grow and stay belong to the model. Those that vanish again are effects.
    if not collapsed[:, -1].any() and (shows_nothing or saved_frame is None):
        return float(frames[-1])
    return float(frames[shares.sum(axis=0).argmax()]) if shows_nothing else None


def _bone(member: Any, curve: Any) -> Any:
    with suppress(ValueError):
        if curve.data_path.startswith("pose.bones"):
            return member.path_resolve(curve.data_path.rpartition(".")[0])
    return None


def _is_under(member: Any, owners: set[Any]) -> bool:
    return member in owners or bool(member.parent and _is_under(member.parent, owners))
