import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from PIL import Image

from lookalike.core.files import SHIPPED
from lookalike.core.learning.examples import pick_examples
from lookalike.headless import api

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
# matplotlib's first three colours, and a wrong result's card.
BLUE, ORANGE, GREEN, RED = (31, 119, 180), (255, 127, 14), (44, 160, 44), (150, 45, 45)


def colours(path):
    image = Image.open(path).convert("RGB")
    return {colour for _, colour in image.getcolors(image.width * image.height)}


def test_the_plot_has_a_curve_a_model_and_the_sheet_marks_wrong_results(library, tmp_path):
    other = shutil.copytree(SHIPPED / "pose", tmp_path / "$_other_$")
    plot, sheet = tmp_path / "plot.png", tmp_path / "sheet.png"
    metrics = api.evaluate(library, by="pose", versus=other, plot=plot, sheet=sheet)
    assert "accuracy" not in metrics
    assert colours(plot) & {BLUE, ORANGE, GREEN} == {BLUE, ORANGE}
    # A row for each of the three classes: its query, two of its kind and six others.
    cards = np.array(Image.open(sheet))[8:-8:240, 8:-8:200]
    assert (cards == RED).all(axis=2).sum(axis=1).tolist() == [6, 6, 6]


def test_raw_features_are_measured_without_a_trainer(library):
    workshop = api.Workshop(python="no-such-python")
    options = {"features": "sphks", "network": "raw", "splits": 1, "workshop": workshop}
    assert api.evaluate_siamese(library, "classes", **options)["nn"] > 60


def test_pictures_that_cannot_be_made_are_refused_before_any_work(library, tmp_path):
    workshop, own, new = (
        api.Workshop(cache=tmp_path / "cache"),
        tmp_path / "a.png",
        tmp_path / "b.png",
    )
    own.write_text("a user's file")
    for message, options in [
        ("did not write it", {"sheet": own}),
        ("did not write it", {"plot": own}),
        ("different names", {"plot": new, "sheet": new}),
        ("in a plot", {"versus": SHIPPED / "pose"}),
    ]:
        with pytest.raises(api.LookalikeError, match=message):
            api.evaluate(library, **options, workshop=workshop)
    assert list(tmp_path.iterdir()) == [own]


def test_an_unknown_split_or_up_is_refused(library, tmp_path):
    with pytest.raises(api.LookalikeError, match="split must be"):
        api.evaluate(library, split="train")
    with pytest.raises(api.LookalikeError, match="up must be"):
        api.train_mlvcnn(library, tmp_path, up="y")


def test_examples_come_from_different_classes_that_have_something_to_find():
    labels = np.array([*"aabbbc"])
    rankings = np.array([np.delete(np.arange(6), row) for row in range(6)])
    examples = pick_examples(rankings, labels, seed=0)
    assert [labels[query] for query, *_ in examples] == ["a", "b"]
    assert all(found == rankings[query].tolist() for query, *found in examples)


def test_a_table_of_the_spectral_paper_comes_from_pooled_descriptors(tmp_path):
    random, labels = np.random.default_rng(0), np.repeat(np.arange(1, 5), 7)[:, None]
    telling, noise = labels + random.normal(0, 0.01, (28, 3)), random.normal(size=(28, 5))
    data = tmp_path / "set.mat"
    scipy.io.savemat(data, {"SihksPooledMat": telling, "WksPooledMat": noise, "C": labels})
    words = "table-3", data, "--splits", 1, "--epochs", 2, "--jobs", 1
    command = [sys.executable, BENCHMARKS / "spectral_paper.py", *map(str, words)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    table = {name: float(value) for name, value in (x.strip("| ").split(" | ") for x in lines[2:])}
    assert len(table) == 7
    assert table["siHKS"] == 100 and table["WKS"] < 70
