import argparse
import sys
from dataclasses import fields

from ...core.outputs import check_output
from ...core.search.columns import Filters
from ..jobs.search import Answer, Searcher
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+")
    options.add_index(parser)
    parser.add_argument(
        "-k", metavar="N", type=options.positive, default=10, help="results a query (default: 10)"
    )
    options.add_ranking(parser)
    parser.add_argument(
        "--sheet", metavar="PNG", type=options.ending(".png"), help="also draw the results"
    )
    options.add_blender(parser)
    group = parser.add_argument_group("filters")
    group.add_argument("--library", metavar="FOLDER", help="a library's path or folder name")
    group.add_argument("--catalog", metavar="PATH", help="an Asset Browser catalog, or one above")
    group.add_argument("--name", metavar="WORDS", help="words that the name must contain")
    for end in ("min", "max"):
        group.add_argument(
            f"--{end}-size", metavar="METRES", type=options.amount, help="of the longest side"
        )
        group.add_argument(f"--{end}-triangles", metavar="N", type=options.amount)
    options.add_limits(parser)


def run(arguments: argparse.Namespace) -> int:
    given = {field.name: getattr(arguments, field.name) for field in fields(Filters)}
    filters = Filters(**{name: value for name, value in given.items() if value is not None})
    if arguments.sheet:
        check_output(arguments.sheet, ".png")
    drawn, failed = [], False
    with Searcher(arguments.index, blender=arguments.blender) as searcher:
        for answer in searcher.search(
            arguments.files,
            arguments.k,
            by=arguments.by,
            rerank=not arguments.no_rerank,
            filters=filters,
            limits=options.limits(arguments),
        ):
            (_emit if arguments.json else _print)(answer)
            failed |= bool(answer.error)
            if arguments.sheet:
                drawn.append(answer)
        if arguments.sheet:
            print(f"Sheet: {searcher.save_sheet(drawn, arguments.sheet)}", file=sys.stderr)
    return output.SOME_FAILED if failed else 0


def _emit(answer: Answer) -> None:
    line = {"query": answer.query, "name": answer.name, "results": list(map(vars, answer.results))}
    output.emit(line | {"error": answer.error} if answer.error else line)


def _print(answer: Answer) -> None:
    if answer.error:
        print(output.plain(f"failed: {answer.query}: {answer.error}"), file=sys.stderr)
        return
    print(output.plain(f"{answer.name} ({answer.query})"))
    rows = [
        (place, f"{match.score:.3f}", match.name, f"{match.triangles:,}", match.path)
        for place, match in enumerate(answer.results, 1)
    ]
    header = ("#", "score", "name", "triangles", "file")
    output.print_table([header, *rows] if rows else [("no asset in the index passes the filters",)])
