"""The `train` jobs: Blender renders or reads each shape once, and then torch learns from it."""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core import VERSION
from ...core.errors import LookalikeError
from ...core.files import SHIPPED, fingerprint, replacing
from ...core.learning.datasets import (
    DataSet,
    can_be_measured,
    find_dataset,
    find_files,
    hold_out,
    lone_classes,
)
from ...core.learning.resuming import check_resumable, content_of, run_identity
from ...core.learning.train_settings import PRESETS, TrainSettings
from ...core.models.default_models import default_model
from ...core.models.downloads import fetch_weights
from ...core.models.model_folder import MANIFEST, NETWORK, TRUNK, read_manifest, write_manifest
from ...core.outputs import METRICS, check_model_output
from ...core.spectral.features import DEFAULT_FEATURES
from ..places import PathLike, absolute
from ..workers.jobs import Recipe
from ..workers.networks import SPECTRAL
from . import tasks
from .workshop import Workshop, stack

_LEAST_UNLABELLED = 8
_UP_PROBES = 150
# A set stands along Z if so many of its shapes are guessed to. Even in a tidy set many guesses are
# wrong, and chance gives a sixth.
_STANDING_SHARE = 0.6


def train_mlvcnn(
    data: PathLike,
    out: PathLike,
    settings: TrainSettings | None = None,
    *,
    up: str = "auto",
    workshop: Workshop | None = None,
) -> dict[str, Any]:
    """Write a shape model to `out` and return its metrics. Running it again resumes.

    `up` is "z" if all the shapes stand along Z, "any" if not, and "auto" to look at them.
    """
    if up not in ("auto", "z", "any"):
        raise LookalikeError("up must be one of: auto, z, any")
    settings, workshop = settings or TrainSettings(), workshop or Workshop()
    dataset, folder = find_dataset(absolute(data)), check_model_output(absolute(out), "shape")
    if settings.per_class:
        dataset = dataset.first_of_each_class(*settings.per_class)
    _check_needs(settings, workshop)
    any_up = not _stands_on_z(dataset, workshop) if up == "auto" else up == "any"
    settings = replace(settings, views=replace(settings.views, any_up=any_up))
    learnt = [path for path in dataset.files if not dataset.is_test(path)]
    identity = run_identity(settings, dataset.root, learnt)
    check_resumable(folder, identity, settings.epochs)
    recipe, trunk = features_recipe(settings, workshop)
    assets, labels = workshop.labelled(dataset, recipe, trunk.name if trunk else None)
    splits = _split(
        labels, [dataset.is_test(Path(asset.path)) for asset in assets], settings.seed, workshop
    )
    # Only now is it known which of the files can be read, and what else they need.
    identity["shapes"] = fingerprint(
        [(labels[row], content_of(assets[row])) for row in splits["train"] + splits["validation"]]
    )
    check_resumable(folder, identity, settings.epochs)
    task = tasks.TrainMlvcnn(settings, assets, labels, splits, folder, identity)
    metrics = _complete(
        folder, trunk, settings, workshop.run_torch(task, folder, settings.processes)
    )
    if repeated := metrics.get("in_both_splits"):
        workshop.note(f"{repeated} test shapes are training shapes too; {METRICS} lists them.")
    return metrics


def train_unlabelled(
    data: PathLike,
    out: PathLike,
    settings: TrainSettings | None = None,
    *,
    workshop: Workshop | None = None,
) -> dict[str, Any]:
    """Write a shape model to `out` from a folder of assets that stand along Z, with no classes."""
    settings, workshop = settings or PRESETS["unlabelled"], workshop or Workshop()
    if (
        settings.fine_tune
        or settings.head.mvcnn
        or not (settings.head.skip and settings.views.any_up)
    ):
        raise LookalikeError(
            "without labels, a model needs a frozen view network and its skip path"
        )
    files, folder = find_files(absolute(data)), check_model_output(absolute(out), "shape")
    _check_needs(settings, workshop)
    identity = run_identity(settings, absolute(data), files)
    check_resumable(folder, identity, settings.epochs)
    recipe, trunk = features_recipe(settings, workshop)
    assert trunk
    assets = workshop.make(files, recipe, trunk.name)
    if len(assets) < _LEAST_UNLABELLED:
        raise LookalikeError(f"training without labels needs {_LEAST_UNLABELLED} shapes or more")
    usable = list(dict.fromkeys(Path(asset.path) for asset in assets))
    stances = stack(workshop.make(usable, Recipe(["stance"])), "stance")
    identity["shapes"] = fingerprint(list(map(content_of, assets)))
    check_resumable(folder, identity, settings.epochs)
    task = tasks.TrainUnlabelled(settings, assets, stances, folder, identity)
    return _complete(folder, trunk, settings, workshop.run_torch(task, folder))


def train_siamese(
    data: PathLike,
    out: PathLike,
    *,
    features: str = DEFAULT_FEATURES,
    paper: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    workshop: Workshop | None = None,
) -> dict[str, Any]:
    """Write a pose model to `out`, and return its metrics on the test folders, if there are any."""
    workshop = workshop or Workshop()
    dataset, folder = find_dataset(absolute(data)), check_model_output(absolute(out), "pose")
    workshop.check_torch("scipy")
    product = SPECTRAL + features
    assets, labels = workshop.labelled(dataset, Recipe([product]))
    is_test = [dataset.is_test(Path(asset.path)) for asset in assets]
    train = [row for row, test in enumerate(is_test) if not test]
    _note_lone_classes([labels[row] for row in train], workshop)
    test = _test_rows(labels, is_test, workshop)
    rows = stack(assets, product)
    metrics = workshop.run_torch(
        tasks.TrainSiamese(rows, features, labels, train, test, paper, seed, folder, epochs), folder
    )
    return {**metrics, "split": "test" if test else "train"}


def features_recipe(settings: TrainSettings, workshop: Workshop) -> tuple[Recipe, Path | None]:
    """What to make of each shape, and the folder of the frozen view network if there is one."""
    views = {"shape": settings.views}
    if settings.fine_tune:
        return Recipe(["views"], views=views), None
    network = (settings.trunk, settings.views.size, settings.tokens)
    folder = workshop.cache_folder / f"trunk-{fingerprint(VERSION, network)}"
    if not folder.exists():
        with replacing(folder) as partial:
            partial.mkdir()
            if _has_shipped_trunk(settings):
                shutil.copyfile(default_model("shape") / TRUNK, partial / TRUNK)
            else:
                workshop.run_torch(tasks.ExportTrunk(settings, partial / TRUNK))
    return Recipe(["features"], {"shape": folder}, views), folder


def _has_shipped_trunk(settings: TrainSettings) -> bool:
    own = read_manifest(SHIPPED / "shape")
    network = settings.trunk, settings.views.size, settings.tokens, settings.fine_tune
    return network == (own["trunk"], own["views"]["size"], own["tokens"], False)


def _check_needs(settings: TrainSettings, workshop: Workshop) -> None:
    """All that can be known to be wrong or missing before anything is rendered."""
    settings.check()
    modules = ["filelock", "huggingface_hub"] if not _has_shipped_trunk(settings) else []
    if settings.trunk == "resnet18":
        modules.append("torchvision")
    workshop.check_torch(*modules, processes=settings.processes)
    # Here, and not in the trainer, so that a download is announced.
    if _has_shipped_trunk(settings):
        default_model("shape")
    else:
        fetch_weights(settings.trunk)


def _complete(
    folder: Path, trunk: Path | None, settings: TrainSettings, metrics: dict[str, Any]
) -> dict[str, Any]:
    """Make a model of the networks that the trainer has written, and sum up its `metrics`."""
    if trunk:
        shutil.copyfile(trunk / TRUNK, folder / f"new-{TRUNK}")
    # Without its manifest, a folder that is half old and half new cannot pass for a model.
    (folder / MANIFEST).unlink(missing_ok=True)
    for name in (TRUNK, NETWORK):
        (folder / f"new-{name}").replace(folder / name)
    classes = {"classes": metrics["classes"]} if "classes" in metrics else {}
    manifest = {"descriptor": "shape", "name": folder.name} | asdict(settings) | classes
    write_manifest(folder, manifest)
    with replacing(folder / METRICS) as partial:
        partial.write_text(json.dumps(metrics, indent=2), "utf-8")
    summary = {name: one for name, one in metrics.items() if name not in {"history", "confusion"}}
    return {name: len(one) if isinstance(one, list) else one for name, one in summary.items()}


def _stands_on_z(dataset: DataSet, workshop: Workshop) -> bool:
    training = [path for path in dataset.files if not dataset.is_test(path)]
    assets = workshop.make(training[:: max(1, len(training) // _UP_PROBES)], Recipe(["up"]))
    stands = bool(assets) and (stack(assets, "up") == 2).mean() >= _STANDING_SHARE
    workshop.note(
        "The shapes stand along Z, so the model will expect that (--up any if it should not)."
        if stands
        else "The shapes do not clearly stand along Z, so the model will take any axis for up."
    )
    return bool(stands)


def _note_lone_classes(labels: list[str], workshop: Workshop) -> list[str]:
    if lone := lone_classes(labels):
        workshop.note(
            f"These classes have one training shape, too few to learn: {', '.join(lone)}."
        )
    return lone


def _test_rows(labels: list[str], is_test: list[bool], workshop: Workshop) -> list[int]:
    rows = [row for row, test in enumerate(is_test) if test]
    if rows and not can_be_measured([labels[row] for row in rows]):
        workshop.note("The test folders hold too few classes or shapes, and are not measured.")
        return []
    return rows


def _split(
    labels: list[str], is_test: list[bool], seed: int, workshop: Workshop
) -> dict[str, list[int]]:
    rows = [row for row, test in enumerate(is_test) if not test]
    lone = _note_lone_classes([labels[row] for row in rows], workshop)
    rows = [row for row in rows if labels[row] not in lone]
    if len({labels[row] for row in rows}) < 2:
        raise LookalikeError("training needs two classes or more with two shapes or more each")
    tested = {label for label, test in zip(labels, is_test, strict=True) if test}
    if unlearnt := sorted(tested - {labels[row] for row in rows} - set(lone)):
        workshop.note(f"These classes have test shapes only: {', '.join(unlearnt)}.")
    held = hold_out([labels[row] for row in rows], seed)
    if not held.any():
        workshop.note("The classes are too small to validate on, so the training shapes are used.")
    return {
        "train": np.array(rows)[~held].tolist(),
        "validation": np.array(rows)[held].tolist(),
        "test": _test_rows(labels, is_test, workshop),
    }
