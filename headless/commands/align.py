import argparse

from ...core.geometry.fit import SIZINGS
from ..jobs.align import UPS, align
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("asset", metavar="ASSET", help="the file to move")
    parser.add_argument("target", metavar="TARGET", help="the file whose place it takes")
    parser.add_argument(
        "--size",
        choices=list(SIZINGS),
        default="fit",
        help="; ".join(f"{name}: {meaning.lower()}" for name, meaning in SIZINGS.items()),
    )
    parser.add_argument(
        "--turns", metavar="N", type=int, default=0, help="further quarter turns, anticlockwise"
    )
    parser.add_argument("--flip", action="store_true", help="mirror it, left for right")
    for prefix, file in (("", "ASSET"), ("target-", "TARGET")):
        parser.add_argument(f"--{prefix}name", help=f"which asset, if {file} has several")
        parser.add_argument(
            f"--{prefix}up",
            choices=list(UPS),
            default="z",
            help=f"the axis that {file} stands along once imported, as in --{prefix}up=-y",
        )
    options.add_blender(parser)
    options.add_limits(parser)


def run(arguments: argparse.Namespace) -> int:
    matrix = align(
        arguments.asset,
        arguments.target,
        size=arguments.size,
        turns=arguments.turns,
        flip=arguments.flip,
        name=arguments.name,
        target_name=arguments.target_name,
        up=arguments.up,
        target_up=arguments.target_up,
        limits=options.limits(arguments),
        blender=arguments.blender,
    )
    if arguments.json:
        output.emit({"matrix": matrix.tolist()})
    else:
        for row in matrix:
            print(" ".join(f"{value:z16.9f}" for value in row))
    return 0
