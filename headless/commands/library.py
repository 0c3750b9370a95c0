import argparse

from ..jobs.library import move_library, remove_library
from . import info, options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["remove", "move"])
    parser.add_argument("folder", metavar="FOLDER", help="the library, as `info` lists it")
    parser.add_argument("to", metavar="NEW_FOLDER", nargs="?", help="for move: where it is now")
    options.add_index(parser)


def run(arguments: argparse.Namespace) -> int:
    if (arguments.action == "move") != bool(arguments.to):
        arguments.usage_error("move takes two folders, and remove takes one")
    if arguments.to:
        move_library(arguments.folder, arguments.to, arguments.index)
    else:
        remove_library(arguments.folder, arguments.index)
    return info.run(arguments)
