"""The training loops, on made-up features."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lookalike.core.errors import LookalikeError
from lookalike.core.learning.cached import Cached
from lookalike.core.learning.metrics import descriptor_metrics
from lookalike.core.learning.resuming import check_resumable, read_notes, run_identity
from lookalike.core.learning.train_settings import HeadSettings, TrainSettings
from lookalike.core.learning.validation import balanced_map
from lookalike.core.outputs import CHECKPOINT
from lookalike.core.pictures.loops import ViewSettings
from lookalike.core.training import checkpoints, supervised, unlabelled
from lookalike.core.training.augmentation import augment
from lookalike.core.training.mlvcnn import Head
from lookalike.core.training.monitor import Monitor
from lookalike.core.training.samples import Samples
from lookalike.headless.learning.tasks import TrainMlvcnn
from lookalike.headless.learning.workshop import Workshop

HEAD = HeadSettings(width=4, embedding=6, blocks=1)
SETTINGS = TrainSettings(views=ViewSettings(2, 2), head=HEAD, epochs=3, batch=7, learning_rate=0.02)
LABELS = [*"abc"] * 9
SPLITS = {"train": [*range(15)], "validation": [*range(15, 21)], "test": [*range(21, 27)]}


@pytest.fixture
def assets(tmp_path):
    """The last test shape is the third training shape again."""
    made = []
    for row in range(len(LABELS)):
        random, store = np.random.default_rng(2 if row == 26 else row), tmp_path / f"{row}.npz"
        vectors = random.normal(size=(4, 8)) + 3 * np.eye(8)[row % 3]
        parts = {"0.features.0": vectors, "0.features.1": random.normal(size=(4, 5, 2, 2))}
        np.savez(store, **{name: part.astype(np.float16) for name, part in parts.items()})
        made.append(Cached(f"{row}.off", "file", str(row), "", str(store), 0))
    return made


@pytest.fixture(autouse=True)
def without_slow_outputs(monkeypatch):
    """Exports and plots take seconds, and the jobs' tests cover them."""
    slow = [(supervised, "export_head"), (unlabelled, "export_head")]
    for module, name in [*slow, (supervised, "save_confusion"), (checkpoints, "save_curves")]:
        monkeypatch.setattr(module, name, lambda *arguments: None)


def train(settings, assets, out, monitor=None):
    run = supervised.Run(settings, assets, LABELS, SPLITS, out)
    return run.train(run_identity(settings, out, []), monitor or Monitor())


def train_without_labels(settings, assets, out, monitor=None):
    stances = np.tile(np.eye(3), (len(assets), 1, 1))
    return unlabelled.train_unlabelled(settings, assets, stances, out, {}, monitor or Monitor())


@pytest.mark.parametrize("learn", [train, train_without_labels])
def test_a_broken_run_ends_as_an_unbroken_one(learn, assets, tmp_path, monkeypatch):
    def stop(done, total, figures):
        if done == total:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "_SECONDS_BETWEEN_SAVES", 0)
    with pytest.raises(KeyboardInterrupt):
        learn(SETTINGS, assets, tmp_path / "broken", Monitor(stop))
    steps = set()
    resumed = learn(SETTINGS, assets, tmp_path / "broken", Monitor(lambda at, *_: steps.add(at)))
    assert len(steps) == 1
    assert resumed == learn(SETTINGS, assets, tmp_path / "whole")


def test_more_epochs_continue_and_other_changes_are_refused(assets, tmp_path):
    first = train(SETTINGS, assets, tmp_path)["history"]
    longer = replace(SETTINGS, epochs=5, accumulate=2)
    check_resumable(tmp_path, run_identity(longer, tmp_path, []), longer.epochs)
    second = train(longer, assets, tmp_path)["history"]
    assert (second[:3], len(second)) == (first, 5)
    # Colleagues can resume it wherever they can read the other files.
    assert (tmp_path / CHECKPOINT).stat().st_mode == (tmp_path / "0.npz").stat().st_mode
    for settings, files, reason in [
        (SETTINGS, [], "reached epoch 5"),
        (replace(longer, batch=4), [], "batch 7, not 4"),
        (longer, [tmp_path / "0.npz"], "other shapes"),
    ]:
        with pytest.raises(LookalikeError, match=reason):
            check_resumable(tmp_path, run_identity(settings, tmp_path, files), settings.epochs)


def test_the_first_nan_stops_a_run_and_is_not_saved(assets, tmp_path):
    train(SETTINGS, assets, tmp_path)
    with np.load(assets[0].store) as saved:
        broken = {name: saved[name] * np.nan for name in saved.files}
    np.savez(assets[0].store, **broken)
    with pytest.raises(LookalikeError, match=r"diverged at step [78]:"):
        train(replace(SETTINGS, epochs=9), assets, tmp_path)
    assert read_notes(tmp_path)["step"] == 6


def test_accumulated_gradients_are_those_of_the_whole_batch(assets, tmp_path):
    settings = replace(SETTINGS, head=replace(HEAD, loop_head=False), dropout=0.0)
    whole, parts = (
        train(replace(settings, accumulate=count), assets, tmp_path / str(count))["history"]
        for count in (1, 3)
    )
    assert [row["loss"] for row in parts] == pytest.approx([row["loss"] for row in whole], 1e-4)


def test_two_processes_train_a_skip_only_model_as_one_does(assets, tmp_path):
    settings, out = replace(SETTINGS, head=replace(HEAD, loop_head=False)), tmp_path / "two"
    task = TrainMlvcnn(replace(settings, accumulate=2), assets, LABELS, SPLITS, out, {})
    two = Workshop().run_torch(task, out, processes=2)
    one = train(replace(settings, accumulate=4), assets, tmp_path / "one")
    losses = [[row["loss"] for row in metrics["history"]] for metrics in (one, two)]
    assert losses[1] == pytest.approx(losses[0], 1e-4)
    assert losses[1][-1] < losses[1][0]
    assert (two["in_both_splits"], np.sum(two["confusion"]["counts"])) == (["26.off"], 6)
    session = onnxruntime.InferenceSession(out / "new-network.onnx")
    vectors, maps = (part.float().numpy() for part in Samples(assets, "features").batch([2, 26, 0]))
    given = {"vectors": vectors, "maps": maps}
    rows, _ = session.run(None, {slot.name: given[slot.name] for slot in session.get_inputs()})
    assert rows[0] @ rows[1] == pytest.approx(1, abs=1e-5)
    assert rows[0] @ rows[2] < 0.9


def test_the_baseline_has_as_many_weights_as_the_loop_head():
    loops, baseline = (
        sum(map(torch.numel, Head(ViewSettings(), 768, 384, settings).parameters()))
        for settings in (HeadSettings(skip=False), HeadSettings(skip=False, mvcnn=True))
    )
    assert baseline == pytest.approx(loops, rel=0.01)


def test_augmenting_changes_the_views_of_a_shape_alike():
    torch.manual_seed(0)
    views = torch.full((16, 2, 32, 32), 255, dtype=torch.uint8)
    views[..., 8:24, 6:14] = 100
    changed = augment(views)
    assert torch.equal(changed[:, 0], changed[:, 1])
    assert (changed[..., 0, :] == 255).all()
    is_mirrored = changed[..., 16:].sum((1, 2, 3)) < changed[..., :16].sum((1, 2, 3))
    assert 0 < is_mirrored.sum() < 16


@given(st.integers(0, 1000))
def test_the_balanced_map_does_not_follow_the_largest_class(seed):
    rows = np.random.default_rng(seed).normal(size=(12, 3))
    rows, labels = rows / np.linalg.norm(rows, axis=1, keepdims=True), np.arange(12) % 3
    plain = descriptor_metrics(rows, labels)["map"]
    assert balanced_map(rows, labels) == pytest.approx(plain)
    # A fourth class that lies far from the rest, and is always found.
    rows = np.r_[np.c_[rows, np.full(12, 3), np.zeros(12)] / 10**0.5, np.eye(5)[[4] * 40]]
    assert balanced_map(rows, np.r_[labels, [3] * 40]) == pytest.approx((3 * plain + 100) / 4)


def test_a_class_with_test_shapes_only_is_not_one_of_the_models(assets, tmp_path):
    labels = [*LABELS[:-2], "_new", "_new"]
    run = supervised.Run(SETTINGS, assets, labels, SPLITS, tmp_path)
    metrics = run.train({}, Monitor())
    assert (metrics["classes"], run.network.classifier.out_features) == ([*"abc"], 3)
    assert np.array(metrics["confusion"]["counts"]).sum(axis=1).tolist() == [2, 1, 1, 2]
