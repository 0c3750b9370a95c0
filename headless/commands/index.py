import argparse
import time
from dataclasses import asdict

from ..indexing import IndexReport
from ..updating import index_folders
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", metavar="FOLDER", nargs="+")
    options.add_index(parser)
    options.add_models(parser)
    options.add_workers(parser, farm=True)
    for flag, effect in [("--exclude", "pass over"), ("--split", "index object by object")]:
        parser.add_argument(
            flag,
            metavar="PATTERN",
            action="append",
            help=f"{effect} what matches; may be repeated, and is remembered ('' clears it)",
        )
    parser.add_argument("--retry", action="store_true", help="try failed files again")
    options.add_limits(parser)


def run(arguments: argparse.Namespace) -> int:
    started = time.monotonic()
    with output.progress_bar("Indexing") as progress:
        report = index_folders(
            arguments.folders,
            arguments.index,
            models=arguments.model,
            jobs=arguments.jobs,
            blender=arguments.blender,
            scheduler=arguments.scheduler,
            exclude=arguments.exclude,
            split=arguments.split,
            limits=options.limits(arguments),
            retry=arguments.retry,
            progress=progress,
        )
    return show_report(report, time.monotonic() - started, arguments.json)


def show_report(report: IndexReport, seconds: float, as_json: bool) -> int:
    if as_json:
        output.emit(asdict(report) | {"seconds": round(seconds, 2)})
    else:
        output.print_failures(report.failed)
        print(
            f"Assets: {report.added} added, {report.updated} updated, {report.unchanged} "
            f"unchanged, {report.removed} removed. Files failed: {len(report.failed)}. "
            f"Took {seconds:.1f} s."
        )
    return output.SOME_FAILED if report.failed else 0
