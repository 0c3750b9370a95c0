"""The `lookalike` command. A subcommand's module is imported only when it is used."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from ..core import VERSION
from ..core.errors import LookalikeError
from .commands.downloading import showing_downloads

COMMANDS = {
    "index": "add folders to an index, or bring it up to date",
    "search": "find the assets that look like some files, pictures or words",
    "tags": "suggest tags for the assets, and add or remove your own",
    "align": "find the matrix that puts an asset in another's place",
    "duplicates": "list the groups of assets that have the same geometry",
    "info": "show an index's libraries, models and failed files",
    "library": "remove a library from an index, or point it at a new folder",
    "publish": "share an index as a read-only snapshot",
    "verify": "check an index for damage, and repair it",
    "migrate": "move an index to another model",
    "render": "draw the loop views of a file",
    "train": "train a model on folders of classes",
    "eval": "measure retrieval on folders of classes",
    "extension": "build the Blender add-on's zip",
    "doctor": "check Blender, GL and the models",
}
ERROR, INTERRUPTED = 1, 130
_RANKING_COMMANDS = ("search", "eval")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser("lookalike", description="Find similar 3D assets.")
    parser.add_argument("--version", action="version", version=f"lookalike {VERSION}")
    parser.add_argument("--json", action="store_true", help="print only JSON Lines on stdout")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    chosen = next((word for word in words if not word.startswith("-")), None)
    if chosen in _RANKING_COMMANDS:
        # Ranking works on small matrices. More threads gain nothing there, and on a busy machine
        # their waiting for each other makes it five times slower. numpy reads this when it loads.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = importlib.import_module(f".commands.{name}", __package__)
            module.configure(command)
            command.add_argument(
                "--json", action="store_true", default=argparse.SUPPRESS, help="print JSON Lines"
            )
            command.set_defaults(run=module.run, usage_error=command.error)
    arguments = parser.parse_args(words)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with showing_downloads():
            return int(arguments.run(arguments))
    except BrokenPipeError:
        # Whoever was reading has had enough; keep Python's last flush from complaining too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ERROR
    except (LookalikeError, OSError) as error:
        print(f"lookalike: {error}", file=sys.stderr)
        return ERROR
    except MemoryError:
        print("lookalike: this machine has run out of memory", file=sys.stderr)
        return ERROR
    except KeyboardInterrupt:
        print("lookalike: interrupted; run it again to go on", file=sys.stderr)
        return INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
