"""Rebuilds the shipped pose model: `python -m lookalike.core.training.siamese_shipped --help`."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from ..geometry.mesh import Array
from ..learning.metrics import descriptor_metrics
from ..outputs import check_model_output
from ..spectral.features import pose_features
from .siamese import Recipe, embed, fit, save_model
from .siamese_blend import blended
from .siamese_families import PLANS, coarse_family, damaged_family

FAMILIES = 1080
_COARSE_SHARE = 4 / 15
_FEATURES = "bulk"
_RECIPE = Recipe(1000, 4e-4, shrinkages=(10, 3, 1), sharpness=4, noise=0.7)
_LINEAR_SHARE = 0.3
# Of this many rounds of the plans, the last is held out.
_ROUNDS = 6


def training_set(assets: list[Path], count: int, cache: Path) -> tuple[Array, Array, Array, Array]:
    """(n, d) features, (n,) families, and (n,) flags for the held out and for game assets.

    Each family is computed once and kept in `cache`.
    """
    cache.mkdir(parents=True, exist_ok=True)
    wanted = [(damaged_family, number) for number in range(count)]
    wanted += [(coarse_family, number) for number in range(round(count * _COARSE_SHARE))]
    features, held, is_asset = [], [], []
    for make, number in tqdm(wanted, unit="family", disable=None):
        path = cache / f"{_FEATURES}-{make.__name__}-{number}.npy"
        if not path.exists():
            np.save(path, [pose_features(member, _FEATURES) for member in make(number, assets)])
        features.append(np.load(path))
        turn, place = divmod(number, len(PLANS))
        held.append(turn % _ROUNDS == _ROUNDS - 1)
        is_asset.append(make is damaged_family and PLANS[place] is None)
    families = np.repeat(np.arange(len(wanted)), list(map(len, features)))
    return np.vstack(features), families, np.array(held)[families], np.array(is_asset)[families]


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the shipped pose model.")
    parser.add_argument("corpus", type=Path, help="a folder of OFF meshes, at any depth")
    parser.add_argument("--out", type=Path, required=True, help="the model folder to write")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the features")
    parser.add_argument("--families", type=int, default=FAMILIES, help="besides the coarse ones")
    arguments = parser.parse_args()
    assets = sorted(arguments.corpus.rglob("*.off"))
    if not assets:
        parser.error(f"{arguments.corpus} holds no OFF files")
    if arguments.families < (least := _ROUNDS * len(PLANS)):
        parser.error(f"--families must be at least {least}, so that some can be held out")
    out = check_model_output(arguments.out, "pose")

    torch.set_num_threads(1)
    features, families, held, is_asset = training_set(assets, arguments.families, arguments.cache)
    network = fit(features[~held], families[~held], _RECIPE).network
    model = blended(network, features[~held], _LINEAR_SHARE, features[is_asset & ~held])
    save_model(model, _FEATURES, out)

    results = {"raw": features[held], "trained": embed(model, features[held])}
    metrics = {name: descriptor_metrics(rows, families[held]) for name, rows in results.items()}
    sys.stdout.write(json.dumps(metrics) + "\n")


if __name__ == "__main__":
    main()
