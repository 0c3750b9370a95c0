import argparse
import sys

from ...core.outputs import check_output
from ..jobs.duplicates import Group, find_duplicates
from ..jobs.duplicates_reports import heading, remarks, saved_at, write_csv, write_html
from ..places import absolute
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_index(parser)
    parser.add_argument(
        "--near", action="store_true", help="also list LODs, mirrored and lightly edited copies"
    )
    parser.add_argument("--csv", metavar="FILE", type=options.ending(".csv"), help="write a table")
    parser.add_argument(
        "--html", metavar="FILE", type=options.ending(".html"), help="write a page with thumbnails"
    )
    options.add_workers(parser)
    options.add_limits(parser)


def run(arguments: argparse.Namespace) -> int:
    for out, suffix in ((arguments.csv, ".csv"), (arguments.html, ".html")):
        if out:
            check_output(out, suffix)
    with output.progress_bar("Comparing") as progress:
        report = find_duplicates(
            arguments.index,
            near=arguments.near,
            jobs=arguments.jobs,
            blender=arguments.blender,
            limits=options.limits(arguments),
            progress=progress,
        )
    reports = (("Spreadsheet", write_csv, arguments.csv), ("Page", write_html, arguments.html))
    for _, write, out in reports:
        if out:
            write(report.groups, out)
    for number, group in enumerate(report.groups, 1):
        if arguments.json:
            assets = list(map(vars, group.assets))
            output.emit({"tier": group.tier, "differs": group.differs, "assets": assets})
        else:
            _print_group(number, group)
    output.print_failures(report.failed)
    print(f"Groups found: {len(report.groups)}.", file=sys.stderr)
    for title, _, out in reports:
        if out:
            print(f"{title}: {absolute(out)}", file=sys.stderr)
    return output.SOME_FAILED if report.failed else 0


def _print_group(number: int, group: Group) -> None:
    print(f"{number}. {heading(group)}")
    for one in group.assets:
        saved = saved_at(one)
        print(output.plain(f"  {one.name}  {one.triangles:,} triangles  {saved}  {one.path}"))
        output.print_table([(f"{title}:", text) for title, text in remarks(one).items()], " " * 6)
