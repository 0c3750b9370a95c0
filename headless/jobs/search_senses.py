"""Answering words and pictures. Their networks run in this process, and load when first needed."""

from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.descriptors.look import LookModel, look_model, word_vectors
from ...core.descriptors.table import DESCRIPTORS, SIGHTED, measure
from ...core.errors import LookalikeError
from ...core.files import is_storable
from ...core.geometry.mesh import Array
from ...core.index.models import index_models, sound_models
from ...core.index.store import Store
from ...core.search.looking import PICTURE, Looking, combined, words_query
from ...core.search.matches import find_matches
from ...core.search.queries import Match, Options
from ...core.search.ranking import Vectors
from ...core.search.reader import Reader
from ...core.stamps import stamp_of
from ..process.launch import core_count

MAX_WORDS_LENGTH = 1000
_WITHOUT_LOOKS = (
    "An index with an older or a trained model {}. "
    "An older one can be upgraded: `lookalike migrate --upgrade`."
)
NO_LOOKS = _WITHOUT_LOOKS.format("matches words by names and tags alone")
NO_PICTURES = _WITHOUT_LOOKS.format("cannot be searched by a picture")
NO_SUGGESTIONS = _WITHOUT_LOOKS.format("suggests no tags")


def sighted_model(store: Store) -> Path | None:
    """The folder of the model that made the index's looks, if it has any."""
    return sound_models(store, [SIGHTED])[SIGHTED] if SIGHTED in index_models(store) else None


def look_model_of(store: Store) -> LookModel | None:
    return look_model(folder) if (folder := sighted_model(store)) else None


def checked_words(text: str) -> str:
    if not is_storable(text):
        raise LookalikeError("the words are not valid UTF-8; check the terminal's encoding")
    if len(text) > MAX_WORDS_LENGTH:
        raise LookalikeError(f"the words are over the limit of {MAX_WORDS_LENGTH:,} characters")
    return " ".join(text.split())


class Senses:
    def __init__(self) -> None:
        self._words = lru_cache(64)(lambda text: self.word_vectors([text])[0])
        self._picture = lru_cache(4)(self._see_picture)
        self._glance = lru_cache(1)(lambda folder: DESCRIPTORS[SIGHTED].load(folder, core_count()))

    def word_vectors(self, texts: list[str]) -> Array:
        # Tags and file names join their words with underscores, which the network reads badly.
        return word_vectors(
            self._text_model, [" ".join(one.replace("_", " ").split()) for one in texts]
        )

    def prepare(self, text: str, readers: list[Reader]) -> None:
        """Call it before the indexes are held: the first words may have to wait for a download."""
        if text and any(SIGHTED in index_models(reader.store) for reader in readers):
            self._words(text)

    def picture(
        self, path: Path, readers: list[Reader]
    ) -> tuple[list[tuple[Reader, Vectors]], bytes]:
        """The query for each index that can see it, and its thumbnail."""
        asked, thumbnail = [], b""
        for reader in readers:
            if folder := sighted_model(reader.store):
                vector, thumbnail = self._picture(path, stamp_of(path), folder)
                asked.append((reader, {PICTURE: vector}))
        return asked, thumbnail

    def matches(
        self, asked: list[tuple[Reader, Vectors]], text: str, options: Options
    ) -> list[Match]:
        """For `text` beside the rest of each query, if any. The stores are held consistent."""
        sources = []
        for reader, query in asked:
            model = look_model_of(reader.store)
            if text:
                query = query | words_query(self._words(text) if model else None)
            sources.append((Looking(reader, model, text), query))
        # Re-ranking compares assets with each other, which a score for words cannot do.
        options = replace(options, rerank=options.rerank and not text)
        return find_matches(sources, options, combine=combined(measure(options.by).combine))

    @cached_property
    def _text_model(self) -> Any:
        from ...core.models.text_model import open_text_model

        return open_text_model(core_count())

    def _see_picture(self, path: Path, stamp: str, folder: Path) -> tuple[Array, bytes]:
        from ...core.models.model_folder import upright_views
        from ...core.pictures.photos import load_picture
        from ...core.pictures.pictures import encode_thumbnail

        pixels = load_picture(path, upright_views(folder).size)
        (_, vectors), _ = self._glance(folder)(None, pixels[None])
        return look_model(folder).for_pictures(vectors[0]), encode_thumbnail(np.asarray(pixels))
