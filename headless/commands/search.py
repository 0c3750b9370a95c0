import argparse
import sys
from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache
from operator import itemgetter

from ...core.errors import LookalikeError
from ...core.search.queries import Entry, Filters, Match
from ...core.traits import listing
from ..jobs.search import Searcher
from ..jobs.search_answers import Answer
from ..places import absolute
from . import options, output

_ANSWER_KEYS = ("query", "name", "left_out", "is_weak", "note")
_ENTRY_KEYS = [field.name for field in fields(Entry)]
_entry_values = itemgetter(*_ENTRY_KEYS)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="*", help="a model, or a picture")
    parser.add_argument(
        "--words",
        metavar="TEXT",
        action="append",
        default=[],
        help="a query of its own, and may be repeated; with files, it steers each of them",
    )
    parser.add_argument(
        "--index", metavar="DIR", action="append", help="may be repeated (default: your own)"
    )
    parser.add_argument(
        "-k", metavar="N", type=options.positive, default=10, help="results a query (default: 10)"
    )
    options.add_ranking(parser)
    parser.add_argument(
        "--fold", action="store_true", help="give a model's versions and exports as one result"
    )
    parser.add_argument(
        "--sheet", metavar="PNG", type=options.ending(".png"), help="also draw the results"
    )
    options.add_blender(parser)
    group = parser.add_argument_group("filters")
    group.add_argument("--library", metavar="FOLDER", help="a library's path or folder name")
    group.add_argument("--catalog", metavar="PATH", help="an Asset Browser catalog, or one above")
    group.add_argument(
        "--name", metavar="WORDS", help="whole words of the name or tags; * is a wildcard"
    )
    for end in ("min", "max"):
        group.add_argument(
            f"--{end}-size", metavar="METRES", type=options.amount, help="of the longest side"
        )
        group.add_argument(f"--{end}-triangles", metavar="N", type=options.amount)
    options.add_limits(parser)


def run(arguments: argparse.Namespace) -> int:
    if not (arguments.files or arguments.words):
        arguments.usage_error("give a FILE or --words")
    given = {field.name: getattr(arguments, field.name) for field in fields(Filters)}
    filters = Filters(**{name: value for name, value in given.items() if value is not None})
    show = _emit if arguments.json else _print
    drawn, failed = [], False
    with Searcher(arguments.index, blender=arguments.blender) as searcher:
        if arguments.sheet:
            sheet = searcher.check_sheet(arguments.sheet)
            if sheet in map(absolute, arguments.files):
                raise LookalikeError(f"{sheet} is a query; choose another name for the sheet")
        for answer in searcher.search(
            arguments.files,
            arguments.k,
            words=arguments.words,
            by=arguments.by,
            rerank=not arguments.no_rerank,
            filters=filters,
            fold=arguments.fold,
            limits=options.limits(arguments),
        ):
            show(answer)
            failed |= bool(answer.error)
            if arguments.sheet:
                drawn.append(answer)
        if arguments.sheet:
            print(f"Sheet: {searcher.save_sheet(drawn, arguments.sheet)}", file=sys.stderr)
    return output.SOME_FAILED if failed else 0


def _emit(answer: Answer) -> None:
    line = {name: getattr(answer, name) for name in _ANSWER_KEYS}
    if answer.error:
        line["error"] = answer.error
    print(f'{{{output.json_members(line)}, "results": {_json_of(answer.results)}}}', flush=True)


def _json_of(matches: Sequence[Match]) -> str:
    """The same text as `output.json_of` gives, several times faster."""
    objects = [
        f'{{{_entry_members(_entry_values(vars(match)))}, "score": {match.score}, '
        f'"copies": {_json_of(match.copies) if match.copies else "[]"}}}'
        for match in matches
    ]
    return f"[{', '.join(objects)}]"


@lru_cache(20_000)
def _entry_members(values: tuple) -> str:
    """A batch finds the same assets again and again, and only their scores differ."""
    return output.json_members(dict(zip(_ENTRY_KEYS, values, strict=True)))


def _title(match: Match) -> str:
    return f"{match.name} (+{len(match.copies)})" if match.copies else match.name


def _print(answer: Answer) -> None:
    if answer.error:
        print(output.plain(f"failed: {answer.query}: {answer.error}"), file=sys.stderr)
        return
    is_words = isinstance(answer.query, str)
    print(output.plain(f'"{answer.query}"' if is_words else f"{answer.name} ({answer.query})"))
    if answer.note:
        print(f"  {answer.note}")
    if answer.is_weak:
        print("  Nothing matches well. These are the nearest:")
    if answer.left_out:
        print(output.plain(f"  Left out: {listing(list(map(str, answer.left_out)))}"))
    rows = [
        (place, f"{match.score:.3f}", _title(match), f"{match.triangles:,}", match.path)
        for place, match in enumerate(answer.results, 1)
    ]
    header = ("#", "score", "name", "triangles", "file")
    output.print_table(
        [header, *rows] if rows else [("no asset in the index matches and passes the filters",)]
    )
