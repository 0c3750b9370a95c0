"""The `tags` job: each asset's tags, those that people gave and those that its look suggests."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.descriptors.look import LOOK_WIDTH
from ...core.descriptors.table import DEFAULT, LOOK
from ...core.errors import LookalikeError
from ...core.index import tags as edited
from ...core.index.store import Store, read_store
from ...core.index.vectors import load_vectors
from ...core.outputs import TAGS_HEADER, check_output, writing_csv
from ...core.search.queries import Entry, Origin, Tag
from ...core.search.reader import Reader, current_id, ids_in_file, load_entries
from ...core.search.suggesting import TagList, suggest
from ...core.search.vocabulary import read_vocabulary
from ..places import PathLike, absolute, as_named, index_folder, listed
from .search_engine import Engine, Inquiry
from .search_senses import NO_SUGGESTIONS, Senses, look_model_of, sighted_model

LOOK_EXTRAS = ["thumbnail", LOOK]
_BATCH = 2000


@dataclass(frozen=True)
class Tagged:
    """`tags` are best first: people's, which score 1, and then the suggested ones."""

    path: Path
    name: str
    key: str
    tags: list[Tag]


def list_tags(
    index: PathLike | None = None,
    *,
    files: PathLike | Iterable[PathLike] = (),
    vocabulary: PathLike | None = None,
) -> Iterator[Tagged]:
    """Of every asset, or of those in `files`. `vocabulary` replaces the built-in tags."""
    words = read_vocabulary(absolute(vocabulary)) if vocabulary else None
    with closing(read_store(index_folder(index))) as store:
        if words and not look_model_of(store):
            raise LookalikeError(NO_SUGGESTIONS)
        studio = TagList(words, Senses().word_vectors(words)) if words else None
        ids = _chosen(store, [as_named(one) for one in listed(files)])
        for start in range(0, len(ids), _BATCH):
            # A lock for each batch lets a run of `index` go on meanwhile.
            with store.consistent():
                entries = load_entries(store, ids[start : start + _BATCH])
                found = _tags_in(store, entries, studio)
            for entry, tags in zip(entries, found, strict=True):
                yield Tagged(entry.path, entry.name, entry.key, tags)


def why_no_suggestions(index: PathLike | None = None) -> str:
    """Empty if the index can suggest tags."""
    with closing(read_store(index_folder(index))) as store:
        return "" if sighted_model(store) else NO_SUGGESTIONS


def edit_tags(
    assets: PathLike | Entry | Iterable[PathLike | Entry],
    index: PathLike | None = None,
    *,
    add: Iterable[str] = (),
    remove: Iterable[str] = (),
) -> None:
    """Change the tags of search results, or of all the indexed assets in some files."""
    given = [assets] if isinstance(assets, PathLike | Entry) else list(assets)
    with closing(read_store(index_folder(index))) as store:
        entries = [one for one in given if isinstance(one, Entry)]
        if files := [as_named(one) for one in given if not isinstance(one, Entry)]:
            entries += load_entries(store, _chosen(store, files))
        edited.edit_tags(store, [entry.key for entry in entries], add, remove)


def write_tags(assets: Iterable[Tagged], out: PathLike) -> Path:
    """A CSV file with a row for each tag of each asset."""
    path = check_output(absolute(out), ".csv")
    with writing_csv(path) as write:
        write(TAGS_HEADER)
        for asset in assets:
            for tag in asset.tags:
                source = "person" if tag.score == 1 else "suggested"
                write([asset.name, str(asset.path), tag.tag, tag.score, source])
    return path


def tags_of(readers: list[Reader], entries: list[Entry]) -> list[list[Tag]]:
    """For assets of any of the indexes. It needs no network."""
    found: dict[int, list[Tag]] = {}
    for store in (reader.store for reader in readers):
        with store.consistent():
            ids = {place: current_id(store, one) for place, one in enumerate(entries)}
            ids = {place: id for place, id in ids.items() if id and place not in found}
            # Their tags may have been edited since they were found.
            fresh = load_entries(store, list(ids.values()))
            found |= zip(ids, _tags_in(store, fresh), strict=True)
    return [found.get(place, []) for place in range(len(entries))]


def suggested_for(engine: Engine, inquiry: Inquiry, origins: list[Origin]) -> list[Tag]:
    """For an asset that need not be indexed, from an inquiry that has `LOOK_EXTRAS`.

    Those that the user has removed from it, where it is indexed at `origins`, are left out.
    """
    for reader, outcome in engine.outcomes(inquiry, DEFAULT):
        if outcome.faults and not outcome.assets:
            raise LookalikeError(outcome.failure)
        if (model := look_model_of(reader.store)) and LOOK in (made := outcome.assets[0][1]):
            tags = suggest(model, made[LOOK][None])[0]
            return [one for one in tags if not _is_hidden(one.tag, reader.store, origins)]
    return []


def _is_hidden(tag: str, store: Store, origins: list[Origin]) -> bool:
    with store.consistent():
        keys = [
            entry.key
            for origin in origins
            for entry in load_entries(store, ids_in_file(store, origin.path))
            if entry.name == origin.name
        ]
        return any(edits.hides(tag) for edits in edited.user_tags(store, keys).values())


def _chosen(store: Store, files: list[Path]) -> list[int]:
    with store.consistent():
        if not files:
            rows = store.sql.execute(
                "SELECT assets.id FROM files JOIN assets ON file = files.id "
                "ORDER BY library, path, name"
            )
            return [id for (id,) in rows]
        found = {path: ids_in_file(store, path) for path in files}
    if missing := [path for path, ids in found.items() if not ids]:
        raise LookalikeError(f"the index has no asset of {missing[0]}")
    return [id for ids in found.values() for id in ids]


def _tags_in(store: Store, entries: list[Entry], studio: TagList | None = None) -> list[list[Tag]]:
    suggested: list[list[Tag]] = [[] for _ in entries]
    if model := look_model_of(store):
        looks = load_vectors(store, LOOK, np.array([one.id for one in entries]), LOOK_WIDTH)
        suggested = suggest(model, looks, studio)
    edits = edited.user_tags(store, [one.key for one in entries])
    found = []
    for entry, more in zip(entries, suggested, strict=True):
        given = set(map(edited.tag_identity, entry.tags))
        more = [one for one in more if edited.tag_identity(one.tag) not in given]
        more = [one for one in more if not edits[entry.key].hides(one.tag)]
        found.append([Tag(tag, 1.0) for tag in entry.tags] + more)
    return found
