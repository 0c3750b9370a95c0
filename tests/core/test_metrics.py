import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookalike.core.errors import LookalikeError
from lookalike.core.learning.metrics import (
    descriptor_metrics,
    euclidean_distances,
    precision_recall,
    rank,
    retrieval_metrics,
)

# Only the three a's are scored. Their hits come at places (1, 3), (2, 4) and (1, 2).
LABELS = ["a", "a", "a", "b", "c"]
RANKINGS = np.array([[1, 3, 2, 4], [3, 0, 4, 2], [0, 1, 3, 4], [0, 1, 2, 4], [0, 1, 2, 3]])


def test_every_measure_matches_a_worked_example():
    assert retrieval_metrics(RANKINGS, LABELS) == pytest.approx(
        {
            "nn": 100 * 2 / 3,
            "ft": 100 * (1 / 2 + 1 / 2 + 1) / 3,
            "st": 100,
            "e": 100 * 2 / (4 / 2 + 2 / 2),
            "dcg": 100 * ((1 + 1 / np.log2(3)) / 2 + (1 + 1 / 2) / 2 + 1) / 3,
            "map": 100 * ((1 + 2 / 3) / 2 + 1 / 2 + 1) / 3,
        }
    )


def test_precision_recall_matches_a_worked_example():
    recall, precision = precision_recall(RANKINGS, LABELS)
    assert precision[recall < 51] == pytest.approx(100 * (1 + 1 / 2 + 1) / 3)
    assert precision[recall > 51] == pytest.approx(100 * (2 / 3 + 1 / 2 + 1) / 3)


def test_e_measure_looks_at_the_first_32():
    labels = np.repeat(np.arange(10), 10)
    metrics = descriptor_metrics(labels[:, None].astype(float), labels)
    assert metrics.pop("e") == pytest.approx(100 * 2 / (32 / 9 + 1))
    assert metrics == pytest.approx(dict.fromkeys(metrics, 100))


def test_a_query_never_finds_itself_even_among_ties():
    assert descriptor_metrics(np.array([[0.0], [0], [5], [5]]), ["a", "b", "a", "b"])["nn"] == 0


@settings(deadline=None, derandomize=True, max_examples=20)
@given(st.permutations(range(12)))
def test_the_order_of_the_items_does_not_matter(order):
    points, labels = np.random.default_rng(0).normal(size=(12, 3)), np.arange(12) % 3
    expected = descriptor_metrics(points, labels)
    assert descriptor_metrics(points[order], labels[order]) == pytest.approx(expected)


def test_distances_stay_exact_far_from_the_origin():
    distances = euclidean_distances(1e9 + np.array([[0.0, 0], [3, 4], [0, 1]]))
    assert distances[0] == pytest.approx([0, 5, 1], abs=1e-6)
    assert rank(distances)[0].tolist() == [0, 2, 1]


def test_a_set_with_no_two_shapes_alike_is_refused():
    with pytest.raises(LookalikeError, match="no class holds two"):
        descriptor_metrics(np.eye(3), ["a", "b", "c"])


def test_cut_off_rankings_are_refused():
    with pytest.raises(ValueError, match="every other item"):
        retrieval_metrics(RANKINGS[:, :2], LABELS)
