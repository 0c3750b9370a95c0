"""How well Lookalike and the two scripts that a TD could write instead find similar shapes.

The DINOv2 script is `peer.py`. The SigLIP script averages three upright grey 224 px views through
frozen SigLIP 2, less the library's mean. DATA must stand along Z: both scripts count on that, and
Lookalike is not told. Each is also shown with Lookalike's re-ranking.
"""

import argparse
import os
from functools import cache
from pathlib import Path

import numpy as np
import peer

from lookalike.core.descriptors.look import unit
from lookalike.core.files import fingerprint
from lookalike.core.learning.datasets import find_dataset
from lookalike.core.learning.metrics import retrieval_metrics
from lookalike.core.pictures.loops import UprightViews
from lookalike.core.search.sources import leave_one_out
from lookalike.headless import api

VIEWS = UprightViews(224, [(35, 25), (155, 25), (275, 25)])


@cache
def studio():
    from lookalike.bpy_render.studio import Studio

    # Before the renderer starts: torch's LLVM crashes if it is loaded after Mesa's.
    peer.network("siglip")
    return Studio("offscreen")


def by_siglip(surface):
    views = studio().upright_views(surface, VIEWS, np.eye(3))
    return unit(peer.embed("siglip", views[..., None].repeat(3, axis=3))).mean(axis=0)


def described(files, describe, folder):
    """A row for each file's first asset. A run that was stopped goes on from `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    saved = [folder / f"{fingerprint(str(path))}.npy" for path in files]
    for path, place in zip(files, saved, strict=True):
        if not place.exists():
            np.save(place, describe(peer.surfaces(path)[0]))
    return np.array([np.load(place) for place in saved])


def whitened(rows):
    left, spreads, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    return left[:, :128] * spreads[:128] ** 0.5


def report(name, plain, reranked):
    print(f"{name}: NN {plain['nn']:.1f}, mAP {plain['map']:.1f}, re-ranked {reranked['map']:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder for each class")
    parser.add_argument("scratch", type=Path, help="a folder for the scripts' descriptors")
    arguments = parser.parse_args()
    dataset = find_dataset(arguments.data.resolve())
    labels = list(map(dataset.label, dataset.files))
    siglip = described(dataset.files, by_siglip, arguments.scratch / "siglip")
    dino = described(dataset.files, peer.describe, arguments.scratch / "dinov2")
    for name, rows in {
        "The SigLIP script": siglip - siglip.mean(axis=0),
        "The DINOv2 script": dino,
        "The same, whitened on the library": whitened(dino),
    }.items():
        orders = (leave_one_out({"own": unit(rows)}, lambda own: own, one) for one in (False, True))
        report(name, *(retrieval_metrics(order, labels) for order in orders))
    report("Lookalike", *(api.evaluate(dataset.root, rerank=one) for one in (False, True)))


if __name__ == "__main__":
    main()
    print(end="", flush=True)
    # The bpy wheel can hang on its way out.
    os._exit(0)
