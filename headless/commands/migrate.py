import argparse
import time

from ..jobs.migrate import migrate
from . import options, output
from .index import show_report


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_index(parser)
    options.add_models(parser)
    parser.add_argument(
        "--upgrade",
        action="store_true",
        help="replace only the models that an earlier release shipped, and keep trained ones",
    )
    options.add_workers(parser, farm=True)
    options.add_allow_removals(parser, "switch even if assets that cannot be read now are lost")
    options.add_limits(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.upgrade:
        options.refuse(arguments, ["model"], "--upgrade")
    started = time.monotonic()
    with output.progress_bar("Migrating") as progress:
        report = migrate(
            arguments.index,
            models=arguments.model,
            upgrade=arguments.upgrade,
            jobs=arguments.jobs,
            blender=arguments.blender,
            scheduler=arguments.scheduler,
            limits=options.limits(arguments),
            allow_removals=arguments.allow_removals,
            progress=progress,
        )
    return show_report(report, time.monotonic() - started, arguments.json)
