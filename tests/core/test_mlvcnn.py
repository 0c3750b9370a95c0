from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import torch
import transformers

from lookalike.core.descriptors.shape import ShapeModel
from lookalike.core.files import SHIPPED
from lookalike.core.learning.train_settings import HeadSettings
from lookalike.core.models import gpu
from lookalike.core.models.default_models import default_model
from lookalike.core.models.downloads import CHECKPOINTS
from lookalike.core.models.float_network import dequantised
from lookalike.core.models.model_folder import view_settings
from lookalike.core.pictures.loops import ViewSettings, frame_shots, loop_frames
from lookalike.core.training.class_scores import Classifying, ViewClassifier
from lookalike.core.training.dinov2 import IMAGENET_DEVIATION, IMAGENET_MEAN
from lookalike.core.training.export import export_head, export_trunk
from lookalike.core.training.mlvcnn import Head, LoopNorm
from lookalike.core.training.trunks import load_trunk
from lookalike.headless.workers.jobs import Job, Recipe


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def views(worker, library):
    recipe = Recipe(["views"], views={"shape": view_settings(SHIPPED / "shape")})
    job = Job(str(library / "chair" / "chair0.off"), recipe)
    return worker.run(job).assets[0][1]["views"].copy()


def cosines(first, second):
    return torch.cosine_similarity(torch.as_tensor(first), torch.as_tensor(second), -1).numpy()


def test_without_zoom_all_views_have_one_scale_and_hold_the_shape():
    corners = np.array([[0.5, 0.2, 0.1], [-0.5, -0.2, -0.1], [0.5, -0.2, 0.1]])
    scales = {
        zoom: np.linalg.norm(frame_shots(corners, loop_frames(6), zoom)[:, 0, :3], axis=1)
        for zoom in (True, False)
    }
    assert np.ptp(scales[True]) > 0.5
    assert scales[False] == pytest.approx(0.96 / np.linalg.norm(corners[0]))


def test_loop_norm_uses_each_loops_own_statistics():
    maps = torch.randn(2, 3, 4, 5, 2, 2) * torch.rand(2, 3, 1, 5, 1, 1).add(0.5) + torch.randn(
        2, 3, 1, 5, 1, 1
    )
    result = LoopNorm(5, views=4)(maps.flatten(0, 2)).view_as(maps)
    assert result.mean((2, 4, 5)).abs().max() < 1e-5
    assert (result.var((2, 4, 5), correction=0) - 1).abs().max() < 1e-3
    assert result.mean((4, 5)).abs().max() > 0.1


def test_an_untrained_head_is_the_pooled_trunk():
    head = Head(ViewSettings(), 32, 16, HeadSettings(width=8, embedding=32)).eval()
    vectors = torch.randn(2, 12, 32)
    assert torch.allclose(head(vectors, torch.randn(2, 12, 16, 2, 2)), vectors.mean(1), atol=1e-6)


@pytest.mark.parametrize(
    ("loops", "options"), [(1, {"loop_norm": False}), (6, {"skip": False}), (3, {"mvcnn": True})]
)
def test_exported_heads_match_torch_for_any_batch(tmp_path, loops, options):
    head = Head(ViewSettings(loops, 3), 32, 16, HeadSettings(width=8, embedding=10, **options))
    for weights in head.parameters():
        weights.normal_(std=0.3)
    descriptor = Classifying(head, torch.nn.Linear(10, 4)).eval()
    descriptor.by_view = ViewClassifier(3 * loops, 32, 4)
    descriptor.trust, descriptor.class_share = (0.5, 1.0), 0.5
    features = {
        "vectors": torch.randn(3, 3 * loops, 32),
        "maps": torch.randn(3, 3 * loops, 16, 2, 2),
    }
    export_head(descriptor, list(features.values()), tmp_path / "head.onnx", ["a", "b"])
    session = onnxruntime.InferenceSession(tmp_path / "head.onnx")
    alone, _ = session.run(
        None, {slot.name: features[slot.name][2:].numpy() for slot in session.get_inputs()}
    )
    assert alone == pytest.approx(descriptor(*features.values())[0][2:].numpy(), abs=1e-5)
    assert np.linalg.norm(alone) == pytest.approx(1, abs=1e-5)


def test_a_doubtful_shape_finds_its_copy_and_then_its_likeliest_class():
    classifier = torch.nn.Linear(4, 2, bias=False)
    classifier.weight.copy_(torch.eye(2, 4))
    model = Classifying(torch.nn.Identity(), classifier)
    model.class_share = 0.75
    query, copy, doubtful, sure = [1, 0, 4, 0], [1, 0, 4, 0.1], [1, 0, 0, 4], [6, 0, 0, 4]
    rows, _ = model.describe(None, torch.tensor([query, copy, sure, doubtful]))
    scores = rows @ rows[0]
    assert scores.argsort(descending=True).tolist() == [0, 1, 2, 3]
    assert scores[1] > 0.99


def test_the_view_classifier_knows_which_view_showed_what():
    labels = torch.arange(40) % 2
    vectors = 0.3 * torch.randn(40, 2, 3) + 5
    vectors[torch.arange(40), labels, 0] += 2
    classifier = ViewClassifier(2, 3, 2)
    classifier.fit(vectors[:20], labels[:20], torch.zeros(2))
    assert torch.equal(classifier(vectors[20:]).argmax(1), labels[20:])


def test_the_lstm_heeds_the_order_of_views():
    head = Head(ViewSettings(), 32, 16, HeadSettings(width=8, skip=False)).eval()
    maps = torch.randn(1, 12, 16, 2, 2)
    assert not torch.allclose(
        head(None, maps), head(None, maps[:, [1, 0, *range(2, 12)]]), atol=1e-4
    )


def test_our_dinov2_is_the_published_one(views):
    source = CHECKPOINTS["dinov2-small"]
    published = transformers.AutoModel.from_pretrained(source.repository, revision=source.revision)
    pictures = torch.from_numpy(views[:2])
    tokens = published(
        (pictures[:, None] / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION
    ).last_hidden_state
    vectors, _ = load_trunk("dinov2-small", 196, tokens=196)(pictures)
    assert torch.allclose(vectors, torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1), atol=1e-3)


def test_the_shipped_graph_with_bound_weights_matches_torch(views):
    expected = load_trunk("dinov2-small", 196, tokens=96)(torch.from_numpy(views))
    for made, exact in zip(
        ShapeModel(default_model("shape")).features(views), expected, strict=True
    ):
        assert cosines(made.reshape(len(views), -1), exact.flatten(1)).min() > 0.97


def test_the_gpu_form_of_the_network_is_within_tolerance(views):
    model = ShapeModel(default_model("shape"))
    on_cpu, _ = model.describe(views)
    model._trunk = onnxruntime.InferenceSession(dequantised(default_model("shape") / "trunk.onnx"))
    assert 0.98 < model.describe(views)[0] @ on_cpu < 0.99999


@pytest.mark.parametrize("kind", ["shape", "upright"])
def test_a_gpu_is_used_only_if_it_agrees_with_the_cpu(kind, monkeypatch):
    """The CPU, on the float form of the network, stands in for it."""
    network = default_model(kind) / "trunk.onnx"
    on_cpu = onnxruntime.InferenceSession(network)
    assert gpu.gpu_session(onnxruntime, network, None, on_cpu) is None
    monkeypatch.setattr(gpu, "PROVIDERS", ["CPUExecutionProvider"])
    assert gpu.gpu_session(onnxruntime, network, None, on_cpu)
    shuffled = SimpleNamespace(
        get_inputs=on_cpu.get_inputs, run=lambda *given: [on_cpu.run(*given)[0][[1, 0, 2, 3]]]
    )
    assert gpu.gpu_session(onnxruntime, network, None, shuffled) is None


@torch.no_grad()
def test_our_siglip_is_the_published_one_and_survives_rounding(views):
    source = CHECKPOINTS["siglip2-base"]
    published = transformers.SiglipVisionModel.from_pretrained(
        source.repository, revision=source.revision
    )
    grey = views[:, 2:194, 2:194].copy()
    pixels = torch.from_numpy(grey)[:, None].expand(-1, 3, -1, -1) / 127.5 - 1
    exact = published(pixels, interpolate_pos_encoding=True).pooler_output
    ours, _ = load_trunk("siglip2-base", 192, 0)(torch.from_numpy(grey[:2]))
    assert torch.allclose(ours, exact[:2], atol=1e-3)
    network = default_model("upright") / "trunk.onnx"
    # Views of one shape are much alike, so this is about what sets them apart.
    mean = exact.mean(0)
    for form, least in ((network, 0.9), (dequantised(network), 0.95)):
        (made,) = onnxruntime.InferenceSession(form).run(
            ["vectors"], {"views": np.stack([grey] * 3, axis=3)}
        )
        assert cosines(made - mean.numpy(), exact - mean).mean() > least


def test_exported_resnet_matches_torch(views, tmp_path):
    trunk, pictures = load_trunk("resnet18", 64, 0), views[:3, :64, :64].copy()
    export_trunk(trunk, "resnet18", 64, tmp_path / "trunk.onnx")
    made = onnxruntime.InferenceSession(tmp_path / "trunk.onnx").run(None, {"views": pictures})
    for part, exact in zip(made, trunk(torch.from_numpy(pictures)), strict=True):
        assert part == pytest.approx(exact.numpy(), abs=1e-3)
