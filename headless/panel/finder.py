"""The service's answers to the panel: what is indexed, and tiles of results."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...bpy_render.reading import SourceAsset, find_assets
from ...bpy_render.studio import Studio
from ...core.assets import Needs, version_of
from ...core.errors import LookalikeError, UnknownFilterError, UnusableFileError
from ...core.geometry.congruence import Shape, are_same
from ...core.geometry.mesh import Mesh, normalise
from ...core.index.files import recall_reading
from ...core.index.libraries import list_libraries
from ...core.index.models import index_models, sound_models
from ...core.index.snapshots import Follower
from ...core.index.store import is_index
from ...core.index.summary import summarise
from ...core.limits import Limits
from ...core.pictures.pictures import decode_thumbnail
from ...core.search.columns import Filters, display_name
from ...core.search.reader import Match, Reader, descriptor_kinds, load_members, load_thumbnail
from ...core.search.tiles import search_tiles
from ..process.wire import Message
from ..workers.capture import capture
from ..workers.jobs import Recipe
from ..workers.networks import Networks

# Marking a duplicate means reading its file, which is not worth a wait.
_COPY_SCORE = 0.93
_MAX_COPY_TRIANGLES = 200_000
_MAX_COPY_BYTES = 50_000_000


class Finder:
    def __init__(self, studio: Studio, threads: int, hurried: Callable[[], bool]) -> None:
        self._studio, self._threads, self._hurried = studio, threads, hurried
        self._followers: dict[str, Follower] = {}
        self._networks: dict[str, Networks] = {}
        # What is known of the latest query, so that changing a filter costs only the search.
        self._token = ""
        self._known: dict[str, Any] = {}

    def survey(self, indexes: list[str], offers: list[list[str]]) -> Iterator[Message]:
        """Describe each index, say which offered folders exist, and then get ready to search."""
        summaries, readers = [], []
        for index in indexes:
            try:
                readers.append(self._reader(index))
                summaries.append(summarise(readers[-1].store).as_json() | {"index": index})
            except LookalikeError as error:
                if index != indexes[0] or is_index(Path(index)):
                    summaries.append({"index": index, "error": str(error)})
        existing = [[name, os.path.realpath(path)] for name, path in offers if os.path.isdir(path)]
        yield {"indexes": summaries, "offers": existing}
        tetrahedron = Mesh(np.eye(4, 3), (np.arange(4)[:, None] + np.arange(3)) % 4)
        for reader in readers:
            if not self._hurried() and (models := index_models(reader.store)):
                reader.warm_up()
                if str(models) not in self._networks:
                    self._describe(SourceAsset(tetrahedron), models, list(models))

    def search(
        self, query: Message, indexes: list[str], by: str, filters: Message, count: int, views: bool
    ) -> Iterator[Message]:
        """`query` has a mesh or a file's "path" and "name", and the "sources" to leave out."""
        if query["token"] != self._token:
            self._token, self._known = query["token"], {}
        sources = {(Path(path).resolve(), name) for path, name in query["sources"]}
        ranked: list[tuple[float, Reader, list[Match]]] = []
        answer: Message = {}
        for reader in self._searchable(indexes, filters.get("library", "")):
            described = self._descriptors(query, reader, by, views)
            answer["views"] = described["views"] if views else None
            try:
                tiles = search_tiles(reader, described, by, Filters(**filters), count + 1, sources)
            except UnknownFilterError:  # The catalog is another index's.
                continue
            # Re-ranking leaves scores out of order, so indexes are interleaved by sorted scores.
            scores = sorted((tile[0].score for tile in tiles), reverse=True)
            ranked += [(score, reader, tile) for score, tile in zip(scores, tiles, strict=True)]
        ranked.sort(key=lambda item: -item[0])
        # Two indexes may cover the same library.
        shown = list({(t[0].path, t[0].name): (r, t) for _, r, t in ranked}.values())
        tiles_out = [_tile(reader, tile) for reader, tile in shown[:count]]
        yield answer | {"tiles": tiles_out, "more": len(shown) > count}
        for place, (_, tile) in enumerate(shown[:count]):
            if not self._hurried() and self._is_copy(query, tile[0]):
                yield {"duplicate": place}

    def _reader(self, index: str) -> Reader:
        if index not in self._followers:
            self._followers[index] = Follower(Path(index))
        return self._followers[index].reader()

    def _searchable(self, indexes: list[str], library: str) -> Iterator[Reader]:
        for index in indexes:
            # The survey has already said what is wrong with an index that cannot be opened.
            with suppress(LookalikeError):
                reader = self._reader(index)
                roots = [str(one.root) for one in list_libraries(reader.store)]
                if roots and (not library or library in roots):
                    yield reader

    def _descriptors(self, query: Message, reader: Reader, by: str, views: bool) -> Message:
        models = sound_models(reader.store)
        known: Message = self._known.setdefault(str(models), {})
        if "path" in query and not known:
            path = Path(query["path"])
            recalled = recall_reading(reader.store, path, version_of(path), split=None)
            for asset in recalled[1].assets if recalled else []:
                if display_name(asset.facts.name, path.name) == query["name"]:
                    known |= asset.descriptors
        wanted = descriptor_kinds(by, models) + ["views"] * views
        if missing := [product for product in wanted if product not in known]:
            known |= self._describe(self._source(query), models, missing)
        return known

    def _describe(
        self, source: SourceAsset, models: dict[str, Path], products: list[str]
    ) -> Message:
        # Views that are drawn anyway are kept, in case the artist asks to see them.
        recipe = Recipe.of(models, products + ["views"] * ("shape" in products))
        if str(models) not in self._networks:
            self._networks[str(models)] = Networks(recipe.models, self._threads)
        made = capture(source, recipe, self._studio, self._networks[str(models)]).made
        if "views" in made:
            made["views"] = made["views"].reshape(
                recipe.views["loops"], -1, *made["views"].shape[1:]
            )
        return made

    def _source(self, query: Message) -> SourceAsset:
        if "path" not in query:
            return SourceAsset(Mesh(query["vertices"], query["triangles"]))
        if "source" not in self._known:
            self._known["source"] = _read_asset(Path(query["path"]), query["name"], query["kind"])
        source: SourceAsset = self._known["source"]
        return source

    def _is_copy(self, query: Message, match: Match) -> bool:
        if match.score < _COPY_SCORE or match.triangles > _MAX_COPY_TRIANGLES:
            return False
        key = f"{match.path} {match.name}"
        if key not in self._known:
            self._known[key] = False
            with suppress(LookalikeError, OSError):
                mesh = self._source(query).mesh
                if (
                    len(mesh.triangles) <= _MAX_COPY_TRIANGLES
                    and match.path.stat().st_size <= _MAX_COPY_BYTES
                ):
                    other = _read_asset(match.path, match.name, match.kind).mesh
                    first, second = (Shape(normalise(one)[0]) for one in (mesh, other))
                    self._known[key] = are_same(first, second)
        return bool(self._known[key])


def _read_asset(path: Path, name: str, kind: str) -> SourceAsset:
    for found in find_assets(path, Needs(), False, Limits(), split=kind != "file"):
        if (found.kind, display_name(found.name, path.name)) == (kind, name):
            return found.read()
    raise UnusableFileError(f"{path.name} no longer has '{name}'. Update its library.")


def _tile(reader: Reader, matches: list[Match]) -> Message:
    formats = [
        vars(match)
        | {
            "path": str(match.path),
            "library": str(match.library),
            "members": load_members(reader.store, match.id),
        }
        for match in matches
    ]
    pixels = np.asarray(decode_thumbnail(load_thumbnail(reader.store, matches[0].id)))
    return {"formats": formats, "pixels": pixels}
