import argparse
import sys

from ..duplicate_reports import TITLES, write_csv, write_html
from ..duplicating import find_duplicates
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
    with output.progress_bar("Comparing") as progress:
        report = find_duplicates(
            arguments.index,
            near=arguments.near,
            jobs=arguments.jobs,
            blender=arguments.blender,
            limits=options.limits(arguments),
            progress=progress,
        )
    for write, out in ((write_csv, arguments.csv), (write_html, arguments.html)):
        if out:
            write(report.groups, out)
    for number, group in enumerate(report.groups, 1):
        if arguments.json:
            output.emit({"tier": group.tier, "assets": list(map(vars, group.assets))})
        else:
            print(f"{number}. {TITLES[group.tier]}")
            output.print_table([(one.name, f"{one.triangles:,}", one.path) for one in group.assets])
    output.print_failures(report.failed)
    print(f"Groups found: {len(report.groups)}.", file=sys.stderr)
    return output.SOME_FAILED if report.failed else 0
