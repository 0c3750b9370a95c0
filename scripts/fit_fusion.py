"""Fits `ShapeAndPose` on a folder of OFF meshes and on generated poses.

Rigid classes are the first words of the file names. Posed classes are generated creatures and
bent copies of the meshes. The best on those wins, if it is no worse than shape on the rigid.
"""

import argparse
import itertools
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from lookalike.core.descriptors.both import ShapeAndPose
from lookalike.core.descriptors.upright import join
from lookalike.core.formats.off import read_off, write_off
from lookalike.core.geometry.mesh import normalise
from lookalike.core.learning.metrics import retrieval_metrics
from lookalike.core.models.default_models import with_defaults
from lookalike.core.models.model_folder import model_identity
from lookalike.core.search.sources import leave_one_out
from lookalike.core.training.deform import repose
from lookalike.core.training.deform_creatures import Creature, random_animal, random_person
from lookalike.headless.learning.workshop import Workshop, stack
from lookalike.headless.workers.jobs import Recipe

# Far from the seeds of the families that the pose model was trained on.
SEED = 10**9


def rigid_classes(files, random):
    by_word = defaultdict(list)
    for path in files:
        by_word[re.match("[a-z]*", path.stem.lower())[0]].append(path)
    words = [word for word, paths in by_word.items() if len(paths) >= 6 and len(word) > 2]
    return {
        path: word
        for word in random.permutation(words)[:70]
        for path in random.permutation(by_word[word])[:8]
    }


def posed_classes(files, folder, random):
    labels = {}
    for family in range(36):
        if family % 3:
            creature = Creature((random_person if family % 3 == 1 else random_animal)(random), 2600)
            poses = [creature.posed(random) for _ in range(5)]
        else:
            surface = normalise(read_off(random.choice(files)))[0]
            poses = [repose(surface, random) for _ in range(5)]
        for number, mesh in enumerate(poses):
            labels[write_off(folder / f"{family}-{number}.off", mesh)] = str(family)
    return labels


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("scratch", type=Path, help="a folder for the generated poses")
    arguments, random = parser.parse_args(), np.random.default_rng(SEED)
    files, models = sorted(arguments.corpus.resolve().rglob("*.off")), with_defaults({})
    identities = list(map(model_identity, models.values()))
    sets = []
    for labels in (
        rigid_classes(files, random),
        posed_classes(files, arguments.scratch.resolve(), random),
    ):
        assets = Workshop().make(list(labels), Recipe.of(models, list(models)), identities)
        sets.append(
            ({kind: stack(assets, kind) for kind in models}, [labels[Path(a.path)] for a in assets])
        )

    def measure(fuse):
        def combine(shape, upright, pose):
            return fuse(join(shape, upright), pose)

        scores = []
        for rows, names in sets:
            orders = leave_one_out(rows, combine, rerank=True)
            scores.append(retrieval_metrics(orders, names)["map"])
        print(fuse, "rigid {:.1f}, posed {:.1f}".format(*scores), flush=True)
        return scores

    rigid_by_shape = measure(ShapeAndPose(share=0, lift=0))[0]
    grid = itertools.product((0, 0.05, 0.1), (0.85, 0.9, 0.94), (0.75, 0.9))
    results = {fuse: measure(fuse) for fuse in itertools.starmap(ShapeAndPose, grid)}
    harmless = [fuse for fuse, (rigid, _) in results.items() if rigid >= rigid_by_shape]
    print("best:", max(harmless, key=lambda fuse: results[fuse][1], default=None))


if __name__ == "__main__":
    main()
