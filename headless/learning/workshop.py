"""What `train` and `eval` share: Blender workers for a data set, and a Python that has torch."""

import os
import shutil
import subprocess
import sys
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
from .tasks import Note, Result, Task

_TRAIN_MODULES = ["torch", "onnx", "onnxruntime", "onnxscript", "matplotlib", "safetensors"]
_TRAIN_PROBE = f"import importlib.util as u; assert all(map(u.find_spec, {_TRAIN_MODULES}))"


@dataclass
class Workshop:
    """`progress` is told a stage, how much of it is done, and how much there is.

    `cache` holds what is made of each file, so that it is made once. `failed` collects the files
    that could not be used.
    """

    jobs: int | None = None
    blender: PathLike | None = None
    python: PathLike | None = None
    cache: PathLike | None = None
    progress: Callable[[str, int, int], None] = lambda stage, done, total: None
    note: Callable[[str], None] = lambda text: None
    failed: list[Failure] = field(default_factory=list)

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
        labels, tests = (
            list(filter(None, labels)),
            sum(dataset.is_test(Path(a.path)) for a in assets),
        )
        self.note(
            f"{len(labels):,} shapes, {tests:,} of them in test folders, in {len(set(labels))} "
            f"classes: {textwrap.shorten(', '.join(sorted(set(labels))), 100)}"
        )
        return assets, labels

    def run_torch(self, task: Task) -> dict[str, Any]:
        """Run one of the trainer's tasks, and return its metrics."""
        host, threads = Python(self._python), self.jobs or core_count()
        with closing(Supervised(host, "learning.trainer", threads, draws=False)) as trainer:
            trainer.send(task)
            try:
                while not isinstance(reply := trainer.receive(), Result):
                    if isinstance(reply, Note):
                        self.note(reply.text)
                    else:
                        self.progress("Training", reply.done, reply.total)
            except Death as death:
                raise LookalikeError(f"training stopped ({death.last_words})") from None
        if reply.error:
            raise LookalikeError(reply.error)
        return reply.metrics

    def check_torch(self) -> None:
        """Fail now rather than after an hour of rendering."""
        self._python  # noqa: B018

    @cached_property
    def _python(self) -> str:
        """The named Python; else this one, unless it is Blender's; else the first on PATH."""
        if self.python:
            found = [shutil.which(self.python)]
            if not found[0]:
                raise LookalikeError(f"{self.python} is not a program that can be run")
        else:
            found = [] if runs_in_blender() else [sys.executable]
            for folder in os.get_exec_path():
                found += [shutil.which(name, path=folder) for name in ("python3", "python")]
        for python in filter(None, found):
            if not subprocess.run([python, "-c", _TRAIN_PROBE], capture_output=True).returncode:
                return python
        raise LookalikeError(f"training needs {', '.join(_TRAIN_MODULES)}: {TRAIN_REMEDY}")


def stack(assets: list[Cached], product: str) -> Array:
    return np.stack([asset.arrays(product)[0] for asset in assets])
