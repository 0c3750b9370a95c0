"""Times the command line and the Python API on a folder, and with --peer the TD's scripts too."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peer import SCRIPTS, run_peer

from lookalike.core.learning.datasets import find_files
from lookalike.headless import api


def timed(*words):
    started = time.monotonic()
    command = [Path(sys.executable).with_name("lookalike"), *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)
    return time.monotonic() - started, done.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--query", type=Path, required=True, help="a file that is not in the folder"
    )
    parser.add_argument("--picture", type=Path, required=True)
    parser.add_argument("--peer", action="store_true")
    arguments = parser.parse_args()
    timed("doctor")
    with tempfile.TemporaryDirectory() as index:
        seconds, output = timed("index", arguments.folder, "--index", index, "--json")
        report = json.loads(output)
        added, peak = report["added"], resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        print(f"index: {added} assets in {seconds:.1f} s, {added / seconds:.2f} a second")
        print(f"copies not read: {report['reused']}; largest process: {peak / 1e6:.2f} GB")
        known = find_files(arguments.folder.resolve())[0]
        for label, words in {
            "index again": ("index", arguments.folder, "--index", index),
            "search, new file": ("search", arguments.query, "--index", index),
            "search, indexed file": ("search", known, "--index", index),
            "search, words": ("search", "--words", "leather sofa", "--index", index),
            "search, picture": ("search", arguments.picture, "--index", index),
            "tags": ("tags", "--index", index),
            "--help": ("--help",),
        }.items():
            print(f"{label}: {statistics.median(timed(*words)[0] for _ in range(3)):.2f} s")
        with api.Searcher(index) as searcher:
            for label, search in {
                "new file": lambda run: searcher.search(arguments.query),
                "indexed file": lambda run: searcher.search(known),
                "new words": lambda run: searcher.search(words=f"{run} leather sofas"),
            }.items():
                times = []
                for run in range(6):
                    started = time.monotonic()
                    list(search(run))
                    times.append(time.monotonic() - started)
                print(f"Python, warm, {label}: {statistics.median(times):.3f} s")
    if arguments.peer:
        for script in SCRIPTS:
            theirs, assets = run_peer(arguments.folder, script)
            print(f"{script}: {assets} assets in {theirs:.1f} s, {theirs / seconds:.1f}× ours")


if __name__ == "__main__":
    main()
