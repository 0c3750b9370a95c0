"""Rebuilds the shipped shape model from a folder of meshes that stand along Z."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from lookalike.core.files import SHIPPED
from lookalike.core.geometry.mesh import Mesh
from lookalike.core.geometry.upright import WEIGHTS
from lookalike.core.learning.datasets import find_files
from lookalike.core.learning.train_settings import PRESETS
from lookalike.core.models.default_models import EMPTY_TRUNK
from lookalike.core.models.model_folder import NETWORK, read_manifest, write_manifest
from lookalike.core.training.export import export_empty_trunk
from lookalike.core.training.trunks import load_trunk
from lookalike.core.training.upright import train_upright, upright_examples
from lookalike.headless.commands.output import progress_bar
from lookalike.headless.learning.training import train_unlabelled
from lookalike.headless.learning.workshop import Workshop
from lookalike.headless.workers.jobs import Recipe


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument(
        "--upright",
        action="store_true",
        help="also refit the stance network, which changes the views of every existing index",
    )
    arguments, settings, shipped = parser.parse_args(), PRESETS["unlabelled"], SHIPPED / "shape"
    with progress_bar() as progress, tempfile.TemporaryDirectory() as folder:
        workshop = Workshop(progress=lambda stage, done, total: progress(done, total, stage))
        if arguments.upright:
            # Views that were drawn with the old stances must not be used again.
            workshop.cache = Path(folder, "cache")
            assets = workshop.make(find_files(arguments.corpus.resolve()), Recipe(["surface"]))
            surfaces = [Mesh(*asset.arrays("surface")) for asset in assets]
            train_upright(*upright_examples(surfaces), WEIGHTS)
        model = Path(folder, "shipped")
        print(json.dumps(train_unlabelled(arguments.corpus, model, workshop=workshop)))
        trunk = load_trunk(settings.trunk, settings.views.size, settings.tokens)
        export_empty_trunk(trunk, settings.views.size, shipped / EMPTY_TRUNK)
        shutil.copyfile(model / NETWORK, shipped / NETWORK)
        write_manifest(shipped, read_manifest(model))


if __name__ == "__main__":
    main()
