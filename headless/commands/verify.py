import argparse

from ..jobs.verify import verify
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_index(parser)
    parser.add_argument(
        "--repair",
        action="store_true",
        help="rebuild the cache, restore the models, and read again what is damaged",
    )
    options.add_models(parser, "a copy of the index's own model, to restore it from")
    options.add_workers(parser)
    options.add_limits(parser)


def run(arguments: argparse.Namespace) -> int:
    with output.progress_bar("Reading") as progress:
        checks = verify(
            arguments.index,
            repair=arguments.repair,
            models=arguments.model,
            jobs=arguments.jobs,
            blender=arguments.blender,
            limits=options.limits(arguments),
            progress=progress,
        )
    return output.print_checks(checks, arguments.json)
