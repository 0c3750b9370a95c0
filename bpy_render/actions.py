"""The F-curves of actions, which have layers and slots from Blender 4.4 on."""

from typing import Any


def curves_of(member: Any) -> list[Any]:
    """Those of an object's active action that animate it."""
    motion = member.animation_data
    if not (motion and motion.action):
        return []
    curves = curves_by_slot(motion.action)
    return curves.get(getattr(motion, "action_slot_handle", 0), [])


def curves_by_slot(action: Any) -> dict[int, list[Any]]:
    """By the slot's handle. An action from before slots has all of its curves under 0."""
    if not hasattr(action, "slots"):
        return {0: list(action.fcurves)}
    curves: dict[int, list[Any]] = {}
    for layer in action.layers:
        for strip in layer.strips:
            for bag in strip.channelbags:
                curves.setdefault(bag.slot_handle, []).extend(bag.fcurves)
    return curves
