import argparse

from ..jobs.doctor import doctor
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_blender(parser)


def run(arguments: argparse.Namespace) -> int:
    return output.print_checks(doctor(arguments.blender), arguments.json)
