"""Stored indexes stay right only while the same shape gets the same descriptor.

The shading and the stance network lie outside a model's identity, so nothing else would notice a
change in them. `released_descriptors.npz` was written by release 0.1.0, and
`upright_descriptors.npz` by 0.3.0. `bulk_features.npz` dates from the first model with those
features. None may be renewed.
"""

import hashlib
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from shapes import box, chair, drum, lamp, moved, table

from lookalike.core.descriptors.table import LOOK
from lookalike.core.formats.off import write_off
from lookalike.core.geometry.mesh import join, normalise
from lookalike.core.geometry.upright import WEIGHTS
from lookalike.core.index.models import index_models
from lookalike.core.index.store import read_store
from lookalike.core.spectral.features import pose_features
from lookalike.headless import api
from lookalike.headless.workers.jobs import Job, Recipe

SHAPES = {
    "chair": join([chair(), box((0.21, 0.02, 0.63), (0.05, 0.37, 0.04))]),
    "table": moved(join([table(), box((0.3, 0.1, 0.6), (0.3, 0.5, 0.1))]), 1),
    "lamp": moved(join([lamp(), box((0.2, 0.05, 0.3), (0.4, 0.03, 0.03))]), 2),
    "kiosk": join(
        [box(size=(2, 1.3, 1)), drum(0.9, 0.6, 0.1, 0.5, 7), box((1, 0.3, 0), (0.6,) * 3)]
    ),
}
RELEASED = Path(__file__).with_name("released_descriptors.npz")


def models_of(index):
    with closing(read_store(index)) as store:
        return index_models(store)


def describe(worker, path, models):
    recipe = Recipe.of(models, [*models, "views", "stance"])
    ((_, made),) = worker.run(Job(str(path), recipe)).assets
    views = made.pop("views")
    return made | {"views": views.reshape(len(views), 7, 28, 7, 28).mean(axis=(2, 4))}


@pytest.mark.parametrize("name", SHAPES)
def test_the_first_models_give_what_they_gave(worker, first_release_index, tmp_path, name):
    models = models_of(first_release_index)
    made = describe(worker, write_off(tmp_path / "a.off", SHAPES[name]), models)
    with np.load(RELEASED) as released:
        assert made["stance"] == pytest.approx(released[f"{name} stance"], abs=2e-3)
        assert np.abs(made["views"] - released[f"{name} views"]).mean() < 0.15
        # Integer products round differently from one processor to another.
        assert made["shape"] @ released[f"{name} shape"] > 0.98
        assert made["pose"] @ released[f"{name} pose"] > 0.999


@pytest.fixture(scope="module")
def first_upright_index(fourth_run, library, tmp_path_factory):
    """Release 0.4.0 has the shape and upright models of 0.3.0."""
    folder = tmp_path_factory.mktemp("first_upright")
    fourth_run("index", library / "lamp", "--index", folder)
    return folder


@pytest.mark.parametrize("name", SHAPES)
def test_the_first_upright_model_gives_what_it_gave(worker, first_upright_index, tmp_path, name):
    """The odds and thresholds of finding up are outside the model, too."""
    recipe = Recipe.of(models_of(first_upright_index), ["shape", "upright", "thumbnail", LOOK])
    ((_, made),) = worker.run(Job(str(write_off(tmp_path / "a.off", SHAPES[name])), recipe)).assets
    with np.load(RELEASED.with_name("upright_descriptors.npz")) as released:
        for kind, least in {"shape": 0.97, "upright": 0.93, LOOK: 0.99}.items():
            assert made[kind] @ released[f"{name} {kind}"] > least


def test_an_index_with_that_model_answers_before_and_after_its_upgrade(
    first_upright_index, tmp_path
):
    index = shutil.copytree(first_upright_index, tmp_path / "index")
    query = write_off(tmp_path / "a.off", moved(lamp(1), 3))

    def best():
        with api.Searcher(index) as searcher:
            (answer,) = searcher.search(query)
        return answer.results[0].name, answer.results[0].score > 0.95

    assert (best(), sorted(api.info(index).upgrade.models)) == (
        ("lamp1", True),
        ["shape"],
    )
    assert api.migrate(index, upgrade=True).updated == 3
    assert (best(), api.info(index).upgrade) == (("lamp1", True), None)


@pytest.mark.parametrize("name", SHAPES)
def test_the_bulk_features_are_what_they_were(name):
    """A pose model names its features, but their constants are outside it."""
    features = pose_features(normalise(SHAPES[name])[0], "bulk")
    with np.load(RELEASED.with_name("bulk_features.npz")) as released:
        assert np.abs(features - released[name]).mean() < 1e-3


def test_the_stance_network_is_the_one_that_was_released():
    assert hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()[:16] == "17a2c98a56675f6e"
