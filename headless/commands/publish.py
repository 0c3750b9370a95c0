import argparse

from ..jobs.publish import publish
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("to", metavar="SHARED_DIR", help="the folder that artists open as an index")
    options.add_index(parser)
    options.add_allow_removals(parser, "publish an empty index over one that has assets")


def run(arguments: argparse.Namespace) -> int:
    path = publish(arguments.to, arguments.index, allow_removals=arguments.allow_removals)
    output.print_path(path, arguments.json)
    return 0
