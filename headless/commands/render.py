import argparse

from ..jobs.render import render
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--out", metavar="PNG", type=options.ending(".png"), required=True)
    parser.add_argument("--name", help="which asset, in a file with several (default: the first)")
    options.add_models(parser)
    options.add_blender(parser)


def run(arguments: argparse.Namespace) -> int:
    path = render(
        arguments.file,
        arguments.out,
        name=arguments.name,
        models=arguments.model,
        blender=arguments.blender,
    )
    output.print_path(path, arguments.json)
    return 0
