import argparse

from ..jobs.extension import build_extensions
from ..jobs.extension_wheels import PLATFORMS
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", required=True)
    parser.add_argument(
        "--platform",
        choices=[*PLATFORMS, *(name.partition("-")[0] for name in PLATFORMS), "all"],
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help=f"{', '.join(PLATFORMS)} or all (default: this one)",
    )
    options.add_models(parser)


def run(arguments: argparse.Namespace) -> int:
    wanted = set(arguments.platform)
    platforms = [name for name in PLATFORMS if wanted & {name, name.partition("-")[0], "all"}]
    for path, platform in build_extensions(arguments.out, platforms, arguments.model):
        output.print_path(path, arguments.json, platform=platform)
    return 0
