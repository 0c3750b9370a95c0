import argparse
import sys

from ..jobs.tags import Tagged, edit_tags, list_tags, why_no_suggestions, write_tags
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="*", help="indexed files (default: all)")
    options.add_index(parser)
    parser.add_argument("--vocabulary", metavar="FILE", help="your own tags, one on each line")
    parser.add_argument(
        "--csv", metavar="FILE", type=options.ending(".csv"), help="also write a spreadsheet"
    )
    for flag, meaning in (("--add", "give the files' assets"), ("--remove", "take away or hide")):
        parser.add_argument(
            flag,
            metavar="TAG",
            action="append",
            default=[],
            help=f"{meaning} a tag; may be repeated",
        )


def run(arguments: argparse.Namespace) -> int:
    if arguments.add or arguments.remove:
        if not arguments.files:
            arguments.usage_error("name the files whose tags are to change")
        edit_tags(arguments.files, arguments.index, add=arguments.add, remove=arguments.remove)
    assets = list_tags(arguments.index, files=arguments.files, vocabulary=arguments.vocabulary)
    if arguments.csv:
        shown = (_show(asset, arguments.json) for asset in assets)
        print(f"Spreadsheet: {write_tags(shown, arguments.csv)}", file=sys.stderr)
    else:
        for asset in assets:
            _show(asset, arguments.json)
    if not (arguments.add or arguments.remove) and (note := why_no_suggestions(arguments.index)):
        print(note, file=sys.stderr)
    return 0


def _show(asset: Tagged, as_json: bool) -> Tagged:
    if as_json:
        output.emit(vars(asset))
    else:
        tags = (one.tag if one.score == 1 else f"{one.tag} ({one.score:.0%})" for one in asset.tags)
        print(output.plain(f"{asset.name}: {', '.join(tags) or '-'}  [{asset.path}]"))
    return asset
