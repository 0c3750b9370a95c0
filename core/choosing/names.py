"""What the naming conventions of engines and artists say about an object."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .rules import bare

# Unreal's prefixes, Godot's suffixes for what is never drawn, and CryEngine's proxy. Godot's
# "-col" and "-convcol" are drawn too.
_ENGINE_COLLISION = re.compile(
    r"(^|[:|])(UCX|UBX|USP|UCP|MCDCX)_|[-_$](colonly|convcolonly|navmesh|occonly|noimp)$"
    r"|\$physics_proxy",
    re.IGNORECASE,
)
_COLLISION = {"collider", "colliders", "collision", "collisions", "hitbox", "hitboxes", "navmesh"}
# Each of these may also be a column, a colour or a ship's hull.
_PERHAPS_COLLISION = {"col", "coll", "phys", "physics", "proxy", "hull", "occluder"}
_SURROUNDINGS = {"backdrop", "background", "cyc", "cyclorama", "sky", "skydome", "skybox", "hdri"}
_SURROUNDINGS |= {"skysphere", "env", "environment", "studio", "ground", "groundplane", "shadow"}
_FILLERS = {"sm", "geo", "mesh", "plane", "sphere", "dome", "box", "catcher", "infinite"}
_FLAT_THINGS = {"rug", "carpet", "mat", "tile", "base", "top", "tabletop", "pane", "glass", "tray"}
_FLAT_THINGS |= {"board", "plate", "sheet", "road", "lawn", "blanket", "cloth", "globe"}
_LEVEL = re.compile(r"(?:(?<![A-Za-z])(?i:lod)|(?<=[a-z])L(?:OD|od))[ _.-]?(\d{1,2})(?!\d)")
_QUALITIES = {"high", "hi", "hp", "highpoly", "hires", "mid", "med", "medium"}
_QUALITIES |= {"low", "lo", "lp", "lowpoly", "lores"}


@lru_cache(100_000)
def words(name: str) -> tuple[str, ...]:
    return tuple(
        word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", bare(name))
    )


def is_collision(names: Sequence[str]) -> bool:
    """`names` are an object's own, and then those of its parents and collections."""
    return any(
        _ENGINE_COLLISION.search(bare(name)) or not _COLLISION.isdisjoint(words(name))
        for name in names
    )


def is_collision_material(name: str) -> bool:
    return not _COLLISION.isdisjoint(words(name))


def may_be_collision(name: str) -> bool:
    is_drawn_by_godot = re.search("-(conv)?col$", bare(name), re.IGNORECASE)
    return not is_drawn_by_godot and not _PERHAPS_COLLISION.isdisjoint(words(name))


def are_surroundings(name: str) -> bool:
    """Not "SM_Env_Rock" nor "Ground_Floor_Wall", which say what else they are."""
    telling = {word for word in words(name) if not word.isdigit()} - _FILLERS
    return bool(telling) and telling <= _SURROUNDINGS


def is_flat_thing(name: str) -> bool:
    return not _FLAT_THINGS.isdisjoint(words(name))


def level_of_detail(names: Sequence[str]) -> tuple[str, int] | None:
    """What the object is a level of, and which level."""
    for place, name in enumerate(names):
        if found := _LEVEL.search(name):
            stem = " ".join(words(bare(name)[: found.start()] + " " + bare(name)[found.end() :]))
            # A level called just "LOD1" belongs to whatever holds it.
            holder = "".join(names[place + 1 : place + 2])
            return stem or f"in {holder}", int(found[1])
    return None


def is_level_group(name: str) -> bool:
    """FBX holds the levels, whatever they are called, under such a parent."""
    return "lodgroup" in "".join(words(name))


def without_quality(name: str) -> str:
    """The same for "Rock_high", "Rock_low" and "Rock"."""
    return " ".join(word for word in words(name) if word not in _QUALITIES and word != "poly")
