"""The answers to each kind of query, from indexes that are held consistent."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.assets import Facts, display_name
from ...core.choosing.rules import LeftOut
from ...core.descriptors.table import SIGHTED, measure, of_single
from ...core.errors import UnusableFileError
from ...core.index.models import index_models
from ...core.search.looking import WEAK_PICTURE, WEAK_WORDS
from ...core.search.matches import find_matches
from ...core.search.queries import (
    FileQuery,
    Match,
    MeshQuery,
    Options,
    Origin,
    PictureQuery,
    ShapeQuery,
    StoredQuery,
    WordsQuery,
)
from ...core.search.reader import Reader
from ...core.search.unread import with_unread
from ..workers.jobs import Outcome
from .search_senses import NO_LOOKS, NO_PICTURES, Senses


@dataclass(frozen=True)
class Answer:
    """The matches for one asset of the `query` file, best first; or its `error`.

    For words, `query` is their text, and for a mesh None. `is_weak` says that nothing matches words
    or a picture well. `note` is something more for the user to know.
    """

    query: Path | str | None
    name: str
    results: list[Match] = field(default_factory=list)
    error: str = ""
    thumbnail: bytes = field(default=b"", repr=False)
    left_out: list[LeftOut] = field(default_factory=list)
    is_weak: bool = False
    note: str = ""


def words_answer(
    query: WordsQuery, readers: list[Reader], options: Options, senses: Senses
) -> Answer:
    """`options.words` include the query's own."""
    if not (text := options.words):
        return Answer(query.text, query.text, error="there are no words to search for")
    results = senses.matches([(reader, {}) for reader in readers], text, options)
    results = with_unread(results, [reader.store for reader in readers], text, options)
    is_weak = all(match.score < WEAK_WORDS for match in results)
    return Answer(
        query.text, query.text, results, is_weak=is_weak and bool(results), note=_note(readers)
    )


def picture_answer(
    query: PictureQuery, readers: list[Reader], options: Options, senses: Senses
) -> Answer:
    path, name = query.path, query.path.stem
    try:
        asked, thumbnail = senses.picture(path, readers)
    except UnusableFileError as error:
        return Answer(path, name, error=str(error))
    if not asked:
        return Answer(path, name, error=NO_PICTURES)
    results = senses.matches(asked, options.words, options)
    is_weak = bool(results) and all(match.score < WEAK_PICTURE for match in results)
    return Answer(path, name, results, thumbnail=thumbnail, is_weak=is_weak, note=_note(readers))


def shape_answers(
    query: ShapeQuery, described: list[tuple[Reader, Outcome]], options: Options, senses: Senses
) -> list[Answer]:
    if not described:
        return []
    path = None if isinstance(query, MeshQuery) else as_file(query).path

    def title(name: str) -> str:
        if isinstance(query, MeshQuery):
            return query.name
        return display_name(name, as_file(query).path.name)

    faults = dict.fromkeys(fault for _, outcome in described for fault in outcome.faults)
    answers = [Answer(path, title(fault.name), error=fault.reason) for fault in faults]
    assets: dict[tuple[str, str], list[tuple[Reader, Facts, dict[str, Any]]]] = {}
    for reader, outcome in described:
        for facts, made in outcome.assets:
            assets.setdefault((facts.kind, facts.name), []).append((reader, facts, made))
    kinds = {
        reader: measure(options.by, index_models(reader.store)).parts for reader, _ in described
    }
    note = _note([reader for reader, _ in described]) if options.words else ""
    for sightings in assets.values():
        # An asset that is several copies of a shape is also searched for as that shape.
        asked = [
            (reader, {kind: made[name_of(kind)] for kind in kinds[reader]})
            for name_of in (lambda kind: kind, of_single)
            for reader, _, made in sightings
            if made.keys() >= set(map(name_of, kinds[reader]))
        ]
        _, facts, made = sightings[0]
        name = title(facts.name)
        origin = Origin(path, name) if path else None
        itself = query.entry if isinstance(query, StoredQuery) else origin
        if options.words:
            results = senses.matches(asked, options.words, options)
        else:
            results = find_matches(asked, options, itself)
        thumbnail = made.get("thumbnail", b"")
        answers.append(
            Answer(path, name, results, thumbnail=thumbnail, left_out=facts.left_out, note=note)
        )
    return answers


def as_file(query: FileQuery | StoredQuery) -> FileQuery:
    if isinstance(query, FileQuery):
        return query
    return FileQuery(query.entry.path, query.entry.name, query.entry.kind)


def _note(readers: list[Reader]) -> str:
    return "" if all(SIGHTED in index_models(one.store) for one in readers) else NO_LOOKS
