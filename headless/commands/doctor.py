import argparse

from ..doctor import doctor
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_blender(parser)


def run(arguments: argparse.Namespace) -> int:
    status = 0
    for check in doctor(arguments.blender):
        if arguments.json:
            output.emit(vars(check))
        else:
            verdict = "ok" if check.ok else "FAILED" if check.required else "slow"
            remarks = ". ".join(filter(None, [check.detail, check.remedy]))
            print(f"{verdict:7}{check.check:13}{remarks}")
        status |= check.required and not check.ok
    return status
