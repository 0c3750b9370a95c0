"""Rebuilds the shipped shape and upright models from a folder of OFF meshes that stand along Z."""

import argparse
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from shape_lessons import LOOPS, UPRIGHT, UPRIGHT_TRUNK, Lessons

from lookalike.core.descriptors.look import word_vectors
from lookalike.core.files import SHIPPED
from lookalike.core.geometry.mesh import Mesh
from lookalike.core.geometry.upright import WEIGHTS
from lookalike.core.learning.datasets import find_files
from lookalike.core.models.default_models import EMPTY_TRUNK
from lookalike.core.models.model_folder import LOOK_TABLES, NETWORK, write_manifest
from lookalike.core.models.text_model import open_text_model
from lookalike.core.search.vocabulary import GROUPS, built_in
from lookalike.core.training.export import export_empty_trunk, export_head
from lookalike.core.training.shipped_upright import fit_for_pictures, fit_upright
from lookalike.core.training.siglip import Siglip
from lookalike.core.training.trunks import load_trunk, load_weights
from lookalike.core.training.upright import train_upright, upright_examples
from lookalike.headless.commands.output import progress_bar
from lookalike.headless.learning.workshop import Workshop, stack
from lookalike.headless.process.launch import core_count
from lookalike.headless.workers.jobs import Recipe

_RANGE_VIEWS = 32
# By itself, "ice" would fit an ice cream van.
_PROMPTS = {"materials": "an object made of {}.", "styles": "a 3d model in {} style."}


def refit_stance(lessons):
    assets = lessons.workshop.make(find_files(lessons.corpus), Recipe(["surface"]))
    train_upright(*upright_examples([Mesh(*asset.arrays("surface")) for asset in assets]), WEIGHTS)


def measure_ranges(lessons):
    files = lessons.files[:: max(1, len(lessons.files) // _RANGE_VIEWS)]
    assets = lessons.workshop.make(files, Recipe(["views"], upright={"upright": UPRIGHT}))
    network = Siglip(UPRIGHT.size)
    load_weights(network, UPRIGHT_TRUNK)
    network.save_ranges(torch.from_numpy(stack(assets, "views")))


def ship(kind, trunk, size, tokens, settings):
    folder = SHIPPED / kind
    write_manifest(folder, {"descriptor": kind, "name": "shipped", "trunk": trunk} | settings)
    export_empty_trunk(
        load_trunk(trunk, size, tokens), size, folder / EMPTY_TRUNK, kind == "upright"
    )
    return folder / NETWORK


def save_look_tables(mean, projection):
    groups = {tag: group for group in GROUPS for tag in built_in(group)}
    text = open_text_model(core_count())
    vectors = [word_vectors(text, built_in("things"))]
    for group in GROUPS[1:]:
        vectors.append(text.embed([_PROMPTS[group].format(tag) for tag in built_in(group)]))
    np.savez(
        SHIPPED / "upright" / LOOK_TABLES,
        tags=list(groups),
        groups=list(groups.values()),
        tag_vectors=np.concatenate(vectors).astype(np.float16),
        mean=mean.numpy(),
        projection=projection.numpy(),
    )


def rebuild(lessons):
    examples = lessons.upright_examples()
    upright = fit_upright(examples)
    out = ship("upright", UPRIGHT_TRUNK, UPRIGHT.size, 0, {"views": asdict(UPRIGHT)})
    export_head(upright, [examples.standing[0]], out, ["embeddings", "uprightness"])
    save_look_tables(*fit_for_pictures(examples, lessons.drawing_vectors()))
    loops = lessons.fit_loops(upright)
    settings = {name: asdict(LOOPS)[name] for name in ("tokens", "fine_tune", "views", "head")}
    settings |= {"finds_up": True, "joined_by": ["upright"]}
    out = ship("shape", LOOPS.trunk, LOOPS.views.size, LOOPS.tokens, settings)
    export_head(loops, lessons.loop_features(lessons.files[:1]), out, ["descriptor", "votes"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("scratch", type=Path, help="a folder for block-outs and features")
    only = parser.add_mutually_exclusive_group()
    only.add_argument(
        "--stance",
        action="store_true",
        help="only refit the stance network, which changes the views of every existing index; "
        "then rebuild with a new scratch folder",
    )
    only.add_argument(
        "--ranges", action="store_true", help="only measure SigLIP's ranges, for its int8 form"
    )
    arguments = parser.parse_args()
    job = refit_stance if arguments.stance else measure_ranges if arguments.ranges else rebuild
    with progress_bar() as progress:
        scratch = arguments.scratch.resolve()
        workshop = Workshop(
            cache=scratch / "cache",
            progress=lambda stage, done, total: progress(done, total, stage),
        )
        job(Lessons(arguments.corpus.resolve(), scratch, workshop))


if __name__ == "__main__":
    main()
