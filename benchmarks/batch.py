"""Times one `search` that has all the indexed files of a folder as its queries."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lookalike.core.learning.datasets import find_files


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("folder", type=Path, help="a library of that index")
    parser.add_argument("-k", default="900", help="results a query")
    given = parser.parse_args()
    files = find_files(given.folder.resolve())
    command = [Path(sys.executable).with_name("lookalike"), "search", *files]
    command += ["--index", given.index, "-k", given.k, "--json"]
    with tempfile.TemporaryFile() as output:
        started = time.monotonic()
        subprocess.run(command, stdout=output, check=True)
        seconds, size = time.monotonic() - started, output.tell()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{len(files)} queries: {seconds:.1f} s, {used.ru_utime + used.ru_stime:.1f} s of "
        f"processor time, {size / 1e6:.0f} MB of output"
    )


if __name__ == "__main__":
    main()
