"""A worker's memory as it reads a folder's files over and over."""

import argparse
import itertools
from contextlib import closing
from pathlib import Path

import psutil

from lookalike.core.learning.datasets import find_files
from lookalike.core.models.default_models import with_defaults
from lookalike.headless.process.launch import Blender
from lookalike.headless.workers.jobs import Job, Recipe
from lookalike.headless.workers.supervisor import Supervisor

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--files", type=int, default=5000)
parser.add_argument("--describe-every", type=int, default=1, help="the others get only a thumbnail")
arguments = parser.parse_args()
files = itertools.islice(itertools.cycle(find_files(arguments.folder.resolve())), arguments.files)
models = with_defaults({})
with closing(Supervisor(Blender.find())) as worker:
    process = psutil.Process(worker.start().pid)
    for done, path in enumerate(files, 1):
        kinds = [] if done % arguments.describe_every else list(models)
        worker.run(Job(str(path), Recipe.of(models, [*kinds, "thumbnail"])))
        if done % 1000 == 0:
            print(f"{done:,} files: {process.memory_info().rss / 1e9:.2f} GB", flush=True)
