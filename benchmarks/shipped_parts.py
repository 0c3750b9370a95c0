"""What each learned part of the shipped models adds, before re-ranking.

DATA must stand along Z. The upright views are drawn along that, so finding up is measured apart.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import torch
from torch.nn.functional import normalize

from lookalike.core.descriptors.upright import join
from lookalike.core.learning.datasets import find_dataset
from lookalike.core.learning.metrics import rank, retrieval_metrics
from lookalike.core.training.shipped_upright import fit_upright
from lookalike.headless.learning.workshop import Workshop

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from shape_lessons import Lessons


def cosines(rows):
    return (normalize(rows) @ normalize(rows).T).numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the meshes that the models were fitted on")
    parser.add_argument("scratch", type=Path, help="as for scripts/rebuild_shape_model.py")
    parser.add_argument("data", type=Path, nargs="+", help="only test folders count, if any")
    arguments = parser.parse_args()
    scratch = arguments.scratch.resolve()
    lessons = Lessons(arguments.corpus.resolve(), scratch, Workshop(cache=scratch / "cache"))
    examples = lessons.upright_examples()
    upright, wordless = fit_upright(examples), fit_upright(replace(examples, words=None))
    loops = lessons.fit_loops(upright)
    torch.set_grad_enabled(False)
    means = (
        lessons.loop_features(lessons.files)[0].float().mean((0, 1)),
        normalize(examples.standing, dim=2).mean((0, 1)),
    )
    for dataset in (find_dataset(folder.resolve()) for folder in arguments.data):
        files = list(filter(dataset.is_test, dataset.files)) or dataset.files
        vectors, maps = (part.float() for part in lessons.loop_features(files))
        seen = lessons.upright_vectors(files)
        whole, votes = loops(vectors, maps)
        skipped, stood = loops.skip(vectors, votes), cosines(upright(seen)[0].mean(1))
        for name, scores in {
            "Loops: mean of frozen DINOv2": cosines(vectors.mean(1) - means[0]),
            "Loops: skip path, without the votes": cosines(loops.skip(vectors, 0 * votes)),
            "Loops: skip path": cosines(skipped),
            "Loops: with the loop head": cosines(whole),
            "Upright: mean of frozen SigLIP 2": cosines(normalize(seen, dim=2).mean(1) - means[1]),
            "Upright: projected, without the names": cosines(wordless(seen)[0].mean(1)),
            "Upright: projected": stood,
            "Joined, without the loop head": join(cosines(skipped), stood),
            "Joined": join(cosines(whole), stood),
        }.items():
            metrics = retrieval_metrics(rank(-scores), list(map(dataset.label, files)))
            print(f"{dataset.root.name}, {name}: NN {metrics['nn']:.1f}, mAP {metrics['map']:.1f}")
        ups = lessons.ups(files)
        print(f"Up by the geometry: {(ups == 2).float().mean():.0%}", end=", ")
        print(f"by the votes: {(votes.argmax(1) == ups).float().mean():.0%}")


if __name__ == "__main__":
    main()
