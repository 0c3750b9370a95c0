"""The options and output that `train` and `eval` share."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..learning.workshop import Workshop, in_words
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=options.whole, default=0)
    options.add_workers(parser)
    parser.add_argument("--python", metavar="EXE", help="a Python that has the `train` extra")
    parser.add_argument("--cache", metavar="DIR", help="where views and features are kept")


@contextmanager
def opened(arguments: argparse.Namespace) -> Iterator[Workshop]:
    """A workshop that shows its progress and notes on stderr."""
    figures: dict[str, float] = {}
    with output.progress_bar() as progress:

        def show(stage: str, done: int, total: int) -> None:
            progress(done, total, stage, in_words(figures))
            figures.clear()

        yield Workshop(
            arguments.jobs,
            arguments.blender,
            arguments.python,
            arguments.cache,
            progress=show,
            watch=figures.update,
            note=lambda text: print(output.plain(text), file=sys.stderr),
        )


def report(arguments: argparse.Namespace, job: Callable[[Workshop], dict[str, Any]]) -> int:
    """Run `job` with progress bars, and print the metrics that it returns."""
    with opened(arguments) as workshop:
        metrics = job(workshop)
    output.print_failures(workshop.failed)
    shown = {name: round(v, 2) if isinstance(v, float) else v for name, v in metrics.items()}
    if arguments.json:
        if workshop.failed:
            shown["failed"] = workshop.failed
        output.emit(shown)
    else:
        output.print_table([list(shown), list(shown.values())], indent="")
    return output.SOME_FAILED if workshop.failed else 0
