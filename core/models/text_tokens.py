"""Texts as SigLIP 2's text network was trained to see them."""

from pathlib import Path

import numpy as np

from ..errors import ModelError
from ..geometry.mesh import Array
from .runtime import refuse_if_too_new

TOKENIZER = "tokenizer.model"
LENGTH = 64


class Tokenizer:
    def __init__(self, path: Path) -> None:
        refuse_if_too_new("sentencepiece")
        try:
            from sentencepiece import SentencePieceProcessor
        except ImportError as error:
            raise ModelError(
                f"sentencepiece cannot be loaded ({error}). Install Lookalike again"
            ) from error
        try:
            # On Windows it cannot open a path that is not ASCII.
            self._pieces = SentencePieceProcessor(model_proto=path.read_bytes())
        except (OSError, RuntimeError) as error:
            raise ModelError(f"{path} cannot be loaded: {error}") from error

    def tokens(self, text: str) -> Array:
        """(64,) the lower-cased text, cut if it is too long, then the end mark and padding."""
        # An argument whose bytes were not valid UTF-8 holds surrogates.
        encoded = text.lower().encode(errors="replace")
        tokens = [*self._pieces.encode(encoded)[: LENGTH - 1], self._pieces.eos_id()]
        return np.pad(tokens, (0, LENGTH - len(tokens)), constant_values=self._pieces.pad_id())
