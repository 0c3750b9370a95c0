"""The shipped pose model's training set: families of one shape in several poses."""

from pathlib import Path

import numpy as np

from ..formats.off import read_off
from ..geometry.mesh import Array, Mesh, normalise
from ..spectral.features import pose_features
from .deform import decimate, repose
from .deform_creatures import Creature, random_animal, random_person

_KINDS = ("person", "animal", "asset", "asset")


def family_kind(number: int) -> str:
    return _KINDS[number % len(_KINDS)]


def family_features(number: int, assets: list[Path]) -> Array:
    """(members, d) features of family `number`, the same whenever the OFF `assets` are."""
    random = np.random.default_rng(number)
    if family_kind(number) == "asset":
        shuffled = np.random.default_rng(0).permutation(len(assets))
        asset = assets[shuffled[(number // 4 * 2 + number % 2) % len(assets)]]
        surface = normalise(read_off(asset))[0]
        members = [surface, repose(surface, random, 0.5), repose(surface, random)]
    else:
        members = _creature_poses(family_kind(number) == "person", random)
    return np.stack([pose_features(member) for member in members])


def _creature_poses(is_person: bool, random: np.random.Generator) -> list[Mesh]:
    creature = Creature((random_person if is_person else random_animal)(random), 2600)
    poses = []
    for _ in range(4):
        pose = creature.posed(random)
        if random.random() < 0.4:
            pose = repose(normalise(pose)[0], random, 0.7)
        if random.random() < (0.2 if is_person else 0.6):
            pose = decimate(pose, int(np.exp(random.uniform(np.log(200), np.log(1000)))))
        poses.append(normalise(pose)[0])
    return poses
