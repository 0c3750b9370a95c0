"""All the traits of an asset, each measured by itself."""

import math
from collections.abc import Callable
from contextlib import closing

import numpy as np

from ...core.formats.formats import format_of
from ...core.geometry.mesh import Array, Mesh
from ...core.traits import SOURCES, UNKNOWN, Trait
from ..reading import SourceAsset
from ..usd_layers import usd_extras, usd_variants
from . import content, look, motion
from .parts import Parts
from .settings import modifiers
from .sources import blend_sources, usd_sources


def asset_traits(source: SourceAsset, surface: Mesh, size: Array) -> dict[str, Trait]:
    """`surface` and `size` are what `normalise` makes of the asset's mesh."""
    traits = {"size": _or_unknown(lambda: _size(surface, size)), SOURCES: Trait()}
    traits["left_out"] = Trait.of(sorted(map(str, source.left_out)))
    if not (path := source.path):
        return traits
    is_usd, is_whole_file = format_of(path) == "USD", source.kind == "file"
    with closing(Parts(source.objects)) as parts:
        measurements: dict[str, Callable[[], Trait]] = {
            "materials": lambda: look.materials(parts),
            "uvs": lambda: look.uvs(parts),
            "rig": lambda: motion.rig(parts),
            "animation": lambda: motion.animation(parts, is_whole_file),
            "modifiers": lambda: modifiers(parts),
            "attachments": lambda: content.attachments(parts, is_whole_file),
            "other_content": lambda: content.other_content(
                parts, source.name, usd_extras(path) if is_usd else []
            ),
            "variants": lambda: Trait.of(*usd_variants(path)) if is_usd else Trait(),
            SOURCES: lambda: usd_sources(path) if is_usd else blend_sources(parts),
        }
        return traits | {name: _or_unknown(measure) for name, measure in measurements.items()}


def _or_unknown(measure: Callable[[], Trait]) -> Trait:
    try:
        return measure()
    except Exception:  # The shape is known, so the asset still belongs in its group.
        return UNKNOWN


def _size(surface: Mesh, size: Array) -> Trait:
    """Measured between two far points, since the box around a copy changes as it is turned."""
    points, longest = surface.vertices, 0.0
    directions = np.random.default_rng(0).normal(size=(64, 3)).astype(points.dtype)
    for direction in directions:
        reach = points @ direction
        for _ in range(3):
            direction = points[reach.argmax()] - points[reach.argmin()]
            reach = points @ direction
        longest = max(longest, float(np.linalg.norm(direction)))
    return Trait(" × ".join(f"{side:.3g}" for side in size), "", [math.log10(longest * size.max())])
