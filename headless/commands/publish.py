import argparse

from ..managing import publish
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("to", metavar="SHARED_DIR", help="the folder that artists open as an index")
    options.add_index(parser)


def run(arguments: argparse.Namespace) -> int:
    output.print_path(publish(arguments.to, arguments.index), arguments.json)
    return 0
