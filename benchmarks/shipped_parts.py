"""What each part of the shipped shape model adds on a labelled folder, before re-ranking."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from lookalike.core.learning.datasets import find_dataset, find_files
from lookalike.core.learning.metrics import descriptor_metrics
from lookalike.core.learning.train_settings import PRESETS
from lookalike.core.models.default_models import default_model
from lookalike.core.models.runtime import open_network
from lookalike.core.training.mlvcnn import SkipPath
from lookalike.headless.learning.training import features_recipe, train_unlabelled
from lookalike.headless.learning.workshop import Workshop, stack


def through(model, assets):
    head, rows = open_network(model), []
    for asset in assets:
        given = dict(zip(("vectors", "maps"), asset.arrays("features"), strict=True))
        inputs = {
            slot.name: given[slot.name][None].astype(np.float32) for slot in head.get_inputs()
        }
        rows.append(head.run(None, inputs)[0][0])
    return np.stack(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the meshes that the model was trained on")
    parser.add_argument("data", type=Path)
    arguments, settings, workshop = parser.parse_args(), PRESETS["unlabelled"], Workshop()
    recipe, trunk = features_recipe(settings, workshop)
    corpus = workshop.make(find_files(arguments.corpus.resolve()), recipe, trunk.name)
    assets, labels = workshop.labelled(find_dataset(arguments.data.resolve()), recipe, trunk.name)
    vectors = torch.from_numpy(stack(assets, "features")).float()
    whitened = SkipPath(settings.views, vectors.shape[2], settings.head.embedding)
    whitened.whiten(torch.from_numpy(stack(corpus, "features")).float().mean(1))
    with tempfile.TemporaryDirectory() as headless:
        train_unlabelled(
            arguments.corpus,
            headless,
            replace(settings, head=replace(settings.head, loop_head=False)),
        )
        for name, rows in {
            "mean of the frozen view network": vectors.mean(1).numpy(),
            "the same, whitened": whitened(vectors).detach().numpy(),
            "trained, loop head off": through(Path(headless), assets),
            "shipped": through(default_model("shape"), assets),
        }.items():
            metrics = descriptor_metrics(rows / np.linalg.norm(rows, axis=1, keepdims=True), labels)
            print(f"{name}: NN {metrics['nn']:.1f}, mAP {metrics['map']:.1f}")


if __name__ == "__main__":
    main()
