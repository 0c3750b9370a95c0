"""What `train` and `eval` share: Blender workers for a data set, and a Python that has torch."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core import VERSION
from ...core.errors import LookalikeError
from ...core.files import fingerprint, user_folder
from ...core.geometry.mesh import Array
from ...core.geometry.standing import Hint
from ...core.index.summary import Failure
from ...core.learning.cached import Cached
from ...core.learning.datasets import DataSet
from ..places import PathLike, absolute
from ..process.faults import Death
from ..process.launch import TRAIN_REMEDY, Blender, Python, core_count, runs_in_blender
from ..process.supervised import Supervised
from ..workers.dataset_cache import cache_products
from ..workers.jobs import Job, Recipe
from ..workers.pool import LocalPool
from .run_log import RunLog
from .tasks import CheckProcesses, Note, Result, Task

_TRAIN_MODULES = ["torch", "onnx", "onnxruntime", "onnxscript", "matplotlib", "safetensors"]
# Only some tasks need these.
_OTHER_MODULES = ["filelock", "huggingface_hub", "scipy", "torchvision", "tensorboard"]
_PROBE = (
    "import importlib.util as u; "
    f"print(*(name for name in {_TRAIN_MODULES + _OTHER_MODULES} if not u.find_spec(name)))"
)
_LOGGED_STEPS = 50


@dataclass
class Workshop:
    """`progress` is told a stage, how much of it is done, and how much there is.

    At each step of training, and before `progress`, `watch` gets the latest loss and validation
    scores. `cache` holds what is made of each file, so that it is made once. `failed` collects
    the files that could not be used.
    """

    jobs: int | None = None
    blender: PathLike | None = None
    python: PathLike | None = None
    cache: PathLike | None = None
    progress: Callable[[str, int, int], None] = lambda stage, done, total: None
    note: Callable[[str], None] = lambda text: None
    failed: list[Failure] = field(default_factory=list)
    watch: Callable[[dict[str, float]], None] = lambda figures: None

    @property
    def cache_folder(self) -> Path:
        return absolute(self.cache) if self.cache else user_folder("cache") / "datasets"

    def make(
        self,
        files: list[Path],
        recipe: Recipe,
        networks: object = None,
        hints: list[Hint] | None = None,
    ) -> list[Cached]:
        """The recipe's products for each asset. `networks` identifies the models that it uses."""
        settings: list[Any] = [*recipe.views.values(), *recipe.upright.values(), *(hints or [])]
        key = fingerprint(VERSION, recipe.products, list(map(asdict, settings)), networks)
        folder = self.cache_folder / key
        with closing(LocalPool(Blender.find(self.blender), self.jobs)) as pool:
            jobs = [Job(str(path), recipe, hints=hints) for path in files]
            assets, failures = cache_products(jobs, folder, pool, partial(self.progress, "Reading"))
        known = {failure.path for failure in self.failed}
        self.failed += [Failure(path, why) for path, why in failures.items() if path not in known]
        return assets

    def labelled(
        self, dataset: DataSet, recipe: Recipe, networks: object = None
    ) -> tuple[list[Cached], list[str]]:
        assets = self.make(dataset.files, recipe, networks)
        labels = [dataset.label(Path(asset.path), asset.catalog_id) for asset in assets]
        if unlabelled := labels.count(""):
            self.note(f"{unlabelled} assets are in no catalog, and are left out.")
        if len(set(labels) - {""}) < 2:
            causes = "".join(f"; {one.path.name}: {one.reason}" for one in self.failed[:3])
            raise LookalikeError(f"{dataset.root} has fewer than two usable classes{causes}")
        assets = [asset for asset, label in zip(assets, labels, strict=True) if label]
        labels = [label for label in labels if label]
        tests = sum(dataset.is_test(Path(asset.path)) for asset in assets)
        self.note(
            f"{len(labels):,} shapes, {tests:,} of them in test folders, in {len(set(labels))} "
            f"classes: {textwrap.shorten(', '.join(sorted(set(labels))), 100)}"
        )
        return assets, labels

    def run_torch(self, task: Task, out: Path | None = None, processes: int = 1) -> dict[str, Any]:
        """Run one of the trainer's tasks, and return its metrics. Its log goes to `out`."""
        log = RunLog(out or self.cache_folder)
        threads = max(1, (self.jobs or core_count()) // processes)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            host = Python(self._python[0], _launcher(processes, scratch))
            with closing(Supervised(host, "learning.trainer", threads, draws=False)) as trainer:
                trainer.send(task)
                try:
                    result = self._follow(trainer, log)
                except Death as death:
                    error = f"training stopped ({_cause(death)}); the whole error is in {log.path}"
                    result = Result({}, error, f"{death.log}\nIt ended with status {death.status}.")
        if result.error:
            log.write(result.trace)
            raise LookalikeError(result.error)
        return result.metrics

    def check_torch(self, *modules: str, processes: int = 1) -> None:
        """Fail now rather than after an hour of rendering. The task also needs `modules`."""
        python, missing = self._python
        if needed := [name for name in modules if name in missing]:
            raise LookalikeError(f"{python} lacks {', '.join(needed)}: {TRAIN_REMEDY}")
        if "tensorboard" in missing:
            self.note(f"{python} lacks tensorboard, so no events will be written.")
        if processes > 1:
            self.run_torch(CheckProcesses(processes))

    def _follow(self, trainer: Supervised, log: RunLog) -> Result:
        while not isinstance(reply := trainer.receive(), Result):
            if isinstance(reply, Note):
                log.write(reply.text)
                self.note(reply.text)
            else:
                if reply.done % _LOGGED_STEPS == 0 or reply.done == reply.total:
                    log.write(f"step {reply.done} of {reply.total}: {in_words(reply.figures)}")
                self.watch(reply.figures)
                self.progress("Training", reply.done, reply.total)
        return reply

    @cached_property
    def _python(self) -> tuple[str, list[str]]:
        """A Python, and the modules that it lacks.

        It is the named one; else this one, unless it is Blender's; else the first on PATH.
        """
        if self.python:
            found = [shutil.which(self.python)]
            if not found[0]:
                raise LookalikeError(f"{self.python} is not a program that can be run")
        else:
            found = [] if runs_in_blender() else [sys.executable]
            for folder in os.get_exec_path():
                found += [shutil.which(name, path=folder) for name in ("python3", "python")]
        lacking = []
        for python in filter(None, found):
            probe = subprocess.run([python, "-P", "-c", _PROBE], capture_output=True)
            missing = _TRAIN_MODULES if probe.returncode else probe.stdout.decode().split()
            lacking.append([name for name in _TRAIN_MODULES if name in missing])
            if not lacking[-1]:
                return python, missing
        fewest = min(lacking, key=len, default=_TRAIN_MODULES)
        raise LookalikeError(f"training needs {', '.join(fewest)}: {TRAIN_REMEDY}")


def in_words(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in figures.items())


def _launcher(processes: int, scratch: str) -> tuple[str, ...]:
    """The arguments that run torchrun on this machine alone, if it is needed."""
    if processes == 1:
        return ()
    options = "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}"
    return "-m", "torch.distributed.run", *options, f"--log-dir={scratch}", "--no-python"


def _cause(death: Death) -> str:
    """The first exception: torch adds lines of advice to some, and its launcher one of its own."""
    raised = re.search(r"^(?:\[rank\d+\]: )?([\w.]+(?:Error|Exception): .{,200})", death.log, re.M)
    return raised[1] if raised else death.last_words


def stack(assets: list[Cached], product: str) -> Array:
    return np.stack([asset.arrays(product)[0] for asset in assets])
