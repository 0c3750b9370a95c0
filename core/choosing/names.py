"""What the naming conventions of engines and artists say about an object."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .rules import bare

# Unreal's prefixes, Godot's suffixes for what is never drawn, and CryEngine's proxy. Godot's
# "-col" and "-convcol" are drawn too.
_ENGINE_COLLISION = re.compile(
    r"(^|[:|])(UCX|UBX|USP|UCP|MCDCX)[_-]|[-_$](colonly|convcolonly|navmesh|occonly|noimp)([_\d]*)$"
    r"|\$physics_proxy",
    re.IGNORECASE,
)
_COLLISION = re.compile("collision|collider|hitbox|navmesh")
_NEGATIONS = {"no", "non", "not", "anti", "with", "without"}
# Each of these may also be a column, a colour, a ship's hull or a gun's trigger.
_CLEAR_HINTS = {"col", "coll", "colmesh", "phy", "phys", "physics", "physmesh", "convex", "ucx"}
_FAINT_HINTS = {"proxy", "hull", "occluder", "trigger", "clip", "bbox", "bounds", "cm", "shadow"}
_SURROUNDINGS = {"backdrop", "background", "cyc", "cyclorama", "sky", "skydome", "skybox", "hdri"}
_SURROUNDINGS |= {"skysphere", "env", "environment", "studio", "ground", "groundplane", "shadow"}
# What programs call a new object, and what says no more than that.
_GENERIC = {"plane", "cube", "box", "sphere", "cylinder", "circle", "disc", "grid", "dome", "quad"}
_GENERIC |= {"icosphere", "mesh", "object", "node", "geo", "geometry", "shape", "p", "poly", "uv"}
_GENERIC |= {"surface", "default", "floor", "catcher", "curved", "infinite", "material", "group"}
_FLAT_THINGS = {"rug", "carpet", "mat", "doormat", "tile", "base", "tabletop", "pane", "tray"}
_FLAT_THINGS |= {"road", "lawn", "blanket", "globe", "diorama", "wall", "ceiling", "door", "room"}
_LIGHTS = {"softbox", "reflector", "bounce", "light", "key", "fill", "rim"}
_LEVEL = re.compile(r"(?i:lod)[ _.-]?(\d{1,3}(?!\d)|[A-F](?![A-Za-z]))")
_QUALITIES = {"high", "hi", "hp", "highpoly", "hires", "mid", "med", "medium", "poly", "res"}
_QUALITIES |= {"low", "lo", "lp", "lowpoly", "lores", "lod", "vlod", "billboard", "impostor"}


@lru_cache(100_000)
def words(name: str) -> tuple[str, ...]:
    return tuple(
        word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", bare(name))
    )


def _telling(name: str) -> list[str]:
    return [word for word in words(name) if not (word.isdigit() or word in _GENERIC)]


def is_generic(name: str) -> bool:
    return not _telling(name)


def is_collision(names: Sequence[str]) -> bool:
    """The word counts at either end of a name, so not in "Hadron_Collider_Ring"."""
    for name in names:
        told = _telling(name)
        ends = " ".join(told[:1] + told[-1:]) if _NEGATIONS.isdisjoint(told) else ""
        if _ENGINE_COLLISION.search(bare(name)) or _COLLISION.search(ends):
            return True
    return False


def collision_hint(name: str) -> tuple[str, bool] | None:
    """The name without a word that may mean collision, and whether that word is a clear one."""
    if re.search("-(conv)?col$", bare(name), re.IGNORECASE):
        return None
    own = [word for word in words(name) if word != "mesh"]
    while len(own) > 1 and own[-1].isdigit():
        own.pop()
    stem = [word for word in own if not (word in _CLEAR_HINTS or _COLLISION.search(word))]
    is_clear = len(stem) < len(own)
    stem = [word for word in stem if word not in _FAINT_HINTS or (is_clear and word == stem[0])]
    return (" ".join(stem), is_clear) if len(stem) < len(own) else None


def are_surroundings(name: str) -> bool:
    """Not "SM_Env_Rock" nor "Ground_Floor_Wall", which say what else they are."""
    telling = set(_telling(name)) - {"sm"}
    return bool(telling) and telling <= _SURROUNDINGS


def is_flat_thing(names: Sequence[str]) -> bool:
    """A "floor" is often only something to stand on, but "SM_Floor_4x4" is a piece of a kit."""
    own = words(names[0])
    is_floor_piece = "floor" in own and not is_generic(names[0])
    # "Mat" is also short for material.
    others = {word for name in names[1:] for word in words(name)} - {"mat", "base", "wall", "room"}
    return is_floor_piece or not _FLAT_THINGS.isdisjoint([*own, *others])


def is_light(name: str) -> bool:
    telling = set(_telling(name)) - {"panel", "card"}
    return bool(telling) and telling <= _LIGHTS


def level_of_detail(names: Sequence[str]) -> tuple[str, int] | None:
    """What the object is a level of, and which level."""
    for place, name in enumerate(names):
        if found := _LEVEL.search(bare(name)):
            after = [word for word in words(bare(name)[found.end() :]) if not word.isdigit()]
            stem = " ".join([*words(name[: found.start()]), *after])
            # A level called just "LOD1" belongs to whatever holds it.
            holder = names[place + 1] if place + 1 < len(names) else ""
            level = int(found[1]) if found[1].isdigit() else ord(found[1]) - ord("A")
            return stem or f"in {holder}", level
    return None


def is_level_group(name: str) -> bool:
    """FBX holds the levels, whatever they are called, under such a parent."""
    return "lodgroup" in "".join(words(name))


def without_quality(name: str) -> str:
    """The same for "Rock_high", "Rock_low" and "Rock"."""
    return " ".join(word for word in words(name) if word not in _QUALITIES)
