"""An asset's look: SigLIP 2's own vector for it, in its colours, which words and pictures share.

The upright model makes it beside its descriptor. Two more values follow the vector: how much the
asset resembles everything, and a mark if it has colours.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ModelError
from ..geometry.mesh import Array
from ..models.model_folder import LOOK_TABLES

WIDTH = 768
LOOK_WIDTH = WIDTH + 2
# SigLIP 2's logits are about this many times its cosines.
SHARPNESS = 100.0
# A plain shape is a little like every word. Half of that likeness is taken off its scores.
_USUAL_CROWDING, _CROWDING_WEIGHT = 0.18, 0.5
_COLOUR_MARK = 1e-3
# The bare text serves any language and any phrase, and the sentence says what kind of picture.
_PROMPTS = ("{}", "a 3d model of a {}.")


class LookModel:
    """`tags` (t,) are the built-in ones, with their `groups` (t,) and `tag_vectors` (t, 768)."""

    def __init__(self, folder: Path) -> None:
        try:
            with np.load(folder / LOOK_TABLES) as tables:
                self.tags, self.groups = tables["tags"], tables["groups"]
                self.tag_vectors = tables["tag_vectors"].astype(np.float32)
                self.mean, self._projection = tables["mean"], tables["projection"]
        except (OSError, ValueError, KeyError) as error:
            raise ModelError(f"{folder / LOOK_TABLES} cannot be loaded: {error}") from error
        self._things = self.tag_vectors[self.groups == "things"]

    def look(self, seen: Array, is_coloured: bool) -> Array:
        """(770,) from the sum of the network's unit vectors for an asset's pictures."""
        vector = unit(seen)
        logits = SHARPNESS * (self._things @ vector)
        crowding = np.logaddexp.reduce(logits) / SHARPNESS - _USUAL_CROWDING
        return unit(np.r_[vector, crowding, _COLOUR_MARK if is_coloured else 0])

    def for_pictures(self, vectors: Array) -> Array:
        """(..., e) unit rows of looks or pictures, without what sets a drawing from a render."""
        return unit((vectors[..., :WIDTH] - self.mean) @ self._projection)

    def towards(self, projected: Array) -> Array:
        """(770,) whose product with a look is about that of `projected` with its projection."""
        return unit(np.r_[self._projection @ projected, 0, 0])


@lru_cache(4)
def look_model(folder: Path) -> LookModel:
    return LookModel(folder)


def word_vectors(text_model: Any, texts: list[str]) -> Array:
    """(n, 768) unit rows."""
    prompted = (text_model.embed([prompt.format(text) for text in texts]) for prompt in _PROMPTS)
    return unit(np.sum(list(prompted), axis=0))


def asking_for(words: Array) -> Array:
    """(770,) whose product with a look says how well it fits the `word_vectors` row."""
    return np.r_[words, -_CROWDING_WEIGHT, 0].astype(np.float32)


def are_coloured(looks: Array) -> Array:
    return looks[..., -1] > 0


def unit(rows: Array) -> Array:
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)
