"""The service's work on tags: those of results, and suggestions for the open file's assets."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import LookalikeError, UnusableFileError
from ...core.formats.catalogs import CATALOG_FILE, read_catalogs
from ...core.index.tags import edit_tags
from ...core.limits import Limits
from ...core.search.queries import Entry, Match, Options, Tag
from ...core.search.reader import Reader, current_id
from ..jobs.search_engine import Engine, Inquiry
from ..jobs.tags import LOOK_EXTRAS, suggested_for, tags_of
from .messages import EditTags, Suggest, Suggestion, Tagged

# So many lookalikes have a vote on the catalog, if they reach this score.
_VOTERS, _ALIKE = 5, 0.5


def tags_by_key(readers: list[Reader], entries: Sequence[Entry]) -> dict[str, list[Tag]]:
    found = tags_of(readers, list(entries))
    return {one.key: tags for one, tags in zip(entries, found, strict=True)}


def edit(readers: list[Reader], request: EditTags) -> Tagged:
    for entry in request.entries:
        holders = [reader for reader in readers if _holds(reader, entry)]
        if not holders:
            raise LookalikeError(f"'{entry.name}' is no longer indexed. Search again.")
        for reader in holders:
            edit_tags(reader.store, entry.key, request.add, request.remove)
    return Tagged(tags_by_key(readers, request.entries))


def suggest(engine: Engine, request: Suggest, limits: Limits) -> Suggestion:
    options = Options(_VOTERS, fold=True, leave_out=request.origins)
    inquiry = Inquiry(request.query, limits, LOOK_EXTRAS)
    answers = engine.answer(inquiry, options)
    if failed := next((answer for answer in answers if answer.error), None):
        raise UnusableFileError(failed.error)
    catalog = likeliest_catalog(answers[0].results if answers else [])
    tags = suggested_for(engine, inquiry, request.origins)
    return Suggestion(tags, catalog, _catalog_ids(request.library).get(catalog, ""))


def likeliest_catalog(lookalikes: Sequence[Match]) -> str:
    """The catalog that has more than half of the votes, which are weighted by score; or none."""
    votes: dict[str, float] = defaultdict(float)
    for match in lookalikes:
        # Of a model's files, only the .blend has a catalog.
        catalog = next((one.catalog for one in (match, *match.copies) if one.catalog), "")
        if catalog and match.score >= _ALIKE:
            votes[catalog] += match.score
    return next((one for one, weight in votes.items() if 2 * weight > sum(votes.values())), "")


def _catalog_ids(library: Path | None) -> dict[str, str]:
    if not (library and (library / CATALOG_FILE).is_file()):
        return {}
    return {path: id for id, path in read_catalogs([library / CATALOG_FILE]).items()}


def _holds(reader: Reader, entry: Entry) -> bool:
    with reader.store.consistent():
        return bool(current_id(reader.store, entry))
