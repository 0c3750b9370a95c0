"""The text network against the published one, and what happens to a damaged copy."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from hypothesis import example, given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

from lookalike.core.errors import ModelError
from lookalike.core.models import text_model
from lookalike.core.models.downloads import CHECKPOINTS, fetch_file
from lookalike.core.models.text_model import CHECKPOINT, open_text_model, text_model_folder
from lookalike.core.models.text_table import PUBLISHED_TABLE, Table, shrink_table
from lookalike.core.models.text_tokens import TOKENIZER, Tokenizer
from lookalike.headless.jobs import doctor

SOURCE = CHECKPOINTS[CHECKPOINT]
TEXTS = ["Red leather sofa", "a 3d model of a crane.", "Schubkarre", "帆船", "une épée", "кактус"]
PIECES = st.sampled_from([*TEXTS, " ", "  ", "\n", "\t", "_", "SM_Prop_014", "<b>", "🙂", "İ"])


@pytest.fixture(scope="module")
def model():
    return open_text_model()


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer(fetch_file(CHECKPOINT, TOKENIZER))


@pytest.fixture(scope="module")
def published_tokens():
    published = transformers.AutoTokenizer.from_pretrained(
        SOURCE.repository, revision=SOURCE.revision
    )
    options = {"padding": "max_length", "max_length": 64, "truncation": True}
    return lambda text: published(text.lower(), **options).input_ids


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@settings(max_examples=300)
@given(text=st.lists(PIECES | st.text(), max_size=12).map("".join))
@example(text="")
@example(text="chair " * 100)
def test_our_tokens_are_the_published_ones(tokenizer, published_tokens, text):
    assert tokenizer.tokens(text).tolist() == published_tokens(text)


def test_bytes_that_were_not_utf8_become_question_marks(tokenizer):
    assert (tokenizer.tokens("Zo\udceb") == tokenizer.tokens("zo?")).all()


@torch.no_grad()
def test_our_vectors_are_close_to_the_published_ones(model, published_tokens):
    published = transformers.SiglipTextModel.from_pretrained(
        SOURCE.repository, revision=SOURCE.revision
    )
    tokens = torch.tensor([published_tokens(text) for text in TEXTS])
    exact, ours = unit(published(tokens).pooler_output.numpy()), model.embed(TEXTS)
    assert (ours.shape, ours.dtype) == ((len(TEXTS), 768), np.float32)
    assert np.linalg.norm(ours, axis=1) == pytest.approx(1)
    mean = exact.mean(axis=0)
    assert (unit(ours - mean) * unit(exact - mean)).sum(axis=1).min() > 0.97


def test_a_vector_does_not_depend_on_its_batch(model):
    assert (model.embed(TEXTS[:3])[1] == model.embed(TEXTS[1:2])[0]).all()
    assert model.embed([]).shape == (0, 768)


@pytest.mark.parametrize("bits", [4, 6, 8])
def test_the_table_keeps_trained_rows_to_half_a_step_and_drops_the_rest(bits, tmp_path):
    rows = np.random.default_rng(0).normal(0, 0.5, (4000, 768)).astype(np.float32)
    rows[:, 7] *= 10
    rows[2::3] /= 20
    save_file({PUBLISHED_TABLE: rows}, tmp_path / "weights")
    shrink_table(tmp_path / "weights", tmp_path, bits)
    columns = rows.std(axis=0)
    rows[2::3] = 0
    half_step = columns * np.abs(rows / columns).max(axis=1, keepdims=True) / (2**bits - 1)
    half_step[:2] = 0
    assert (np.abs(Table(tmp_path).rows(np.arange(4000)) - rows) <= 1.001 * half_step).all()


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """The whole built model's folder, and a copy in a cache of its own."""
    built = text_model_folder()
    monkeypatch.setenv("LOOKALIKE_HOME", str(tmp_path / "Zoë"))
    assert not text_model.is_text_model_built()
    folder = shutil.copytree(built, tmp_path / "Zoë" / "cache" / "models" / built.name)
    assert text_model.is_text_model_built()
    return built, folder


def test_a_cut_file_is_built_again(copy, model, monkeypatch):
    built, folder = copy
    (folder / "table-codes.npy").write_bytes(b"cut")
    monkeypatch.setattr(
        text_model, "_build", lambda new: shutil.copytree(built, new, dirs_exist_ok=True)
    )
    assert (open_text_model().embed(["barrel"]) == model.embed(["barrel"])).all()


def test_doctor_finds_a_changed_byte_in_the_addons_model(copy, monkeypatch):
    _, folder = copy
    monkeypatch.setattr(text_model, "SHIPPED_TEXT", folder)
    assert doctor._check_text_model().ok
    codes = np.load(folder / "table-codes.npy", mmap_mode="r+")
    codes[500, 0, 0] ^= 1
    codes.flush()
    assert "damaged; install Lookalike again" in doctor._check_text_model().remedy
    (folder / TOKENIZER).unlink()
    with pytest.raises(ModelError, match="damaged"):
        open_text_model()
