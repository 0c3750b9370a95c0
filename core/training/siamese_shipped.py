"""Rebuilds the shipped pose model: `python -m lookalike.core.training.siamese_shipped --help`."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from ..geometry.mesh import Array
from ..learning.metrics import descriptor_metrics
from .siamese import Recipe, train_siamese
from .siamese_families import family_features

FAMILIES = 1200
SHIPPED_RECIPE = Recipe(600, 1e-4, shrinkages=(10, 3, 1), sharpness=8)


def is_held_out(families: Array) -> Array:
    """True for one in eight family numbers, of every kind alike."""
    return families // 4 % 8 == 7


def training_set(assets: list[Path], count: int, cache: Path) -> tuple[Array, Array]:
    """(n, d) features and (n,) family numbers. Each family is computed once and kept in `cache`."""
    cache.mkdir(parents=True, exist_ok=True)
    families = []
    for number in trange(count, unit="family", disable=None):
        path = cache / f"{number}.npy"
        if not path.exists():
            np.save(path, family_features(number, assets))
        families.append(np.load(path))
    return np.vstack(families), np.repeat(np.arange(count), [len(rows) for rows in families])


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the shipped pose model.")
    parser.add_argument("corpus", type=Path, help="a folder of OFF meshes, at any depth")
    parser.add_argument("--out", type=Path, required=True, help="the model folder to write")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the features")
    parser.add_argument("--families", type=int, default=FAMILIES)
    arguments = parser.parse_args()
    assets = sorted(arguments.corpus.rglob("*.off"))
    if not assets:
        parser.error(f"{arguments.corpus} holds no OFF files")
    if arguments.families < 32:
        parser.error("--families must be at least 32, so that some can be held out")

    torch.set_num_threads(1)
    features, families = training_set(assets, arguments.families, arguments.cache)
    held = is_held_out(families)
    test = features[held], families[held]
    trained = train_siamese(
        features[~held], families[~held], arguments.out, recipe=SHIPPED_RECIPE, test=test
    )
    sys.stdout.write(json.dumps({"raw": descriptor_metrics(*test), "trained": trained}) + "\n")


if __name__ == "__main__":
    main()
