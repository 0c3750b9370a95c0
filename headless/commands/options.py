"""Options that several commands share."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

from ...core.descriptors.table import DEFAULT, MEASURES
from ...core.limits import Limits


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 1 or more")
    return int(text)


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 0 or more")
    return int(text)


def amount(text: str) -> float:
    if not float(text) >= 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of 0 or more")
    return float(text)


def ending(suffix: str) -> Callable[[str], Path]:
    """The type of a file to write: a slip in the order of arguments must not overwrite an asset."""

    def output_file(text: str) -> Path:
        if Path(text).suffix.lower() != suffix:
            raise argparse.ArgumentTypeError(f"'{text}' does not end in {suffix}")
        return Path(text).expanduser()

    return output_file


def refuse(arguments: argparse.Namespace, names: Iterable[str], choice: str) -> None:
    """Options that would have no effect are a usage error."""
    for name in names:
        if getattr(arguments, name, None) not in (None, []):
            arguments.usage_error(f"--{name.replace('_', '-')} does not go with {choice}")


def add_index(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--index", metavar="DIR", help="the index (default: your own)")


def add_models(
    parser: argparse.ArgumentParser, meaning: str = "a trained model in place of the shipped one"
) -> None:
    parser.add_argument(
        "--model",
        metavar="DIR",
        action="append",
        default=[],
        help=f"{meaning}; once for each descriptor",
    )


def add_allow_removals(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--allow-removals", action="store_true", help=meaning)


def add_blender(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--blender", metavar="EXE", help="a Blender to use instead of bpy")


def add_workers(parser: argparse.ArgumentParser, farm: bool = False) -> None:
    parser.add_argument("--jobs", metavar="N", type=positive, help="workers (default: all cores)")
    add_blender(parser)
    if farm:
        parser.add_argument("--scheduler", metavar="ADDR", help="work on this Dask cluster")


def add_per_class(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--per-class",
        nargs=2,
        metavar=("TRAIN", "TEST"),
        type=positive,
        help="use only the first shapes of each class: 80 20 is ModelNet40's published split",
    )


def add_ranking(parser: argparse.ArgumentParser, by: str | None = DEFAULT) -> None:
    parser.add_argument(
        "--by",
        choices=list(MEASURES),
        default=by,
        help="; ".join(f"{name}: {one.summary.lower()}" for name, one in MEASURES.items()),
    )
    parser.add_argument("--no-rerank", action="store_true", help="order by score alone")


def add_limits(parser: argparse.ArgumentParser) -> None:
    group, usual = parser.add_argument_group("limits, past which a file is refused"), Limits()
    for flag, kind, default, meaning in [
        ("--limit-file-gb", amount, usual.file_gigabytes, "size of a file"),
        ("--limit-triangles", positive, usual.triangles, "triangles in an asset, with instances"),
        ("--limit-seconds", positive, usual.seconds, "time to open a file, and for each asset"),
        ("--limit-memory-gb", amount, usual.memory_gigabytes, "memory of a worker"),
    ]:
        group.add_argument(
            flag, metavar="N", type=kind, default=default, help=f"{meaning} (default: {default:,})"
        )


def limits(arguments: argparse.Namespace) -> Limits:
    return Limits(
        arguments.limit_file_gb,
        arguments.limit_triangles,
        arguments.limit_seconds,
        arguments.limit_memory_gb,
    )
