"""Offering this release's models to an index that has an earlier release's."""

import shlex
import shutil
import subprocess

import onnx
import pytest
from shapes import command, other_model, run

from lookalike.core.descriptors.table import DESCRIPTORS
from lookalike.core.models.default_models import default_model
from lookalike.core.models.model_folder import model_identity, read_manifest, write_manifest
from lookalike.core.models.upgrades import outdated_kinds, upgraded_models
from lookalike.headless import api


def identities(index):
    return {kind: model["id"] for kind, model in api.info(index).models.items()}


def info_text(index):
    return subprocess.check_output(command("info", "--index", index), text=True)


def test_the_offered_command_replaces_only_the_outdated_model(outdated, tmp_path):
    _, index = outdated
    own_pose = other_model("pose", tmp_path / "pose")
    api.migrate(index, models=own_pose)
    offer = run("info", "--index", index)[0]["upgrade"]
    assert offer["models"] == ["shape"]
    assert f"\n  {offer['command']}\n" in info_text(index)
    assert run(*shlex.split(offer["command"])[1:])[0]["updated"] == 3
    shipped = {kind: model_identity(default_model(kind)) for kind in DESCRIPTORS}
    assert identities(index) == shipped | {"pose": model_identity(own_pose)}
    assert (api.info(index).upgrade, "newer" in info_text(index)) == (None, False)


def test_the_first_pose_model_can_be_replaced_alone(outdated):
    _, index = outdated
    models = {"pose": index / "models" / identities(index)["pose"]}
    models |= {kind: default_model(kind) for kind in ("shape", "upright")}
    assert outdated_kinds(models) == ["pose"]
    assert upgraded_models(models) == {"pose": default_model("pose")}


def test_a_published_index_points_to_its_publisher(outdated, tmp_path, monkeypatch):
    share = api.publish(tmp_path / "share", outdated[1])
    monkeypatch.setenv("LOOKALIKE_HOME", str(tmp_path / "home"))
    offer = api.info(share).as_json()["upgrade"]
    assert (sorted(offer["models"]), offer["command"]) == (["pose", "shape"], None)
    assert "Whoever publishes" in info_text(share)
    # No model was built to find that out.
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize("change", ["settings", "network", "missing"])
def test_only_the_very_model_that_was_shipped_is_outdated(outdated, tmp_path, change):
    _, index = outdated
    model = shutil.copytree(index / "models" / identities(index)["shape"], tmp_path / "model")
    assert outdated_kinds({"shape": model}) == ["shape"]
    if change == "settings":
        write_manifest(model, read_manifest(model) | {"name": "ours"})
    elif change == "network":
        network = onnx.load(model / "network.onnx")
        network.doc_string = "trained again"
        onnx.save(network, model / "network.onnx")
    else:
        (model / "network.onnx").unlink()
    assert (outdated_kinds({"shape": model}), upgraded_models({"shape": model})) == ([], {})


def test_an_upgrade_leaves_a_trained_model_alone(library, tmp_path):
    index, model = tmp_path / "index", other_model("shape", tmp_path / "model")
    api.index_folders(library / "lamp", index, models=model)
    before = identities(index)
    assert api.info(index).upgrade is None
    assert (api.migrate(index, upgrade=True).unchanged, identities(index)) == (3, before)
    assert "does not go with" in run("migrate", "--upgrade", "--model", model, status=2)
    with pytest.raises(api.LookalikeError, match="name none"):
        api.migrate(index, models=model, upgrade=True)
