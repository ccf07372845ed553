from functools import cache

import pytest
from compolab.analysis.metrics import LengthScore, accuracy_by_length, exact_match, token_error_rate
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from compolab.analysis.intervals import mean_accuracy, share

sequences = st.lists(st.sampled_from(["a", "b", "ab"]), max_size=5).map(tuple)


@cache
def edits(one, other):
    if not one or not other:
        return len(one) + len(other)
    return min(
        edits(one[1:], other) + 1,
        edits(one, other[1:]) + 1,
        edits(one[1:], other[1:]) + (one[0] != other[0]),
    )


@given(st.lists(st.tuples(sequences, sequences), min_size=1, max_size=4))
def test_token_error_rate_is_edits_per_target_token(rows):
    targets, predictions = zip(*rows, strict=True)
    assert token_error_rate(targets, predictions) == sum(edits(*row) for row in rows) / max(
        1, sum(map(len, targets))
    )


def test_no_answer_is_not_the_empty_output():
    targets, predictions = [(), (), ("a", "b")], [(), None, None]
    assert exact_match(targets, predictions) == 1 / 3
    assert token_error_rate(targets, predictions) == 3 / 2
    assert accuracy_by_length(targets, predictions) == [
        LengthScore(0, 2, 0.5),
        LengthScore(2, 1, 0),
    ]


@pytest.mark.parametrize("successes", [0, 3, 7])
def test_shares_have_the_exact_interval(successes):
    assert share(successes, 7)[1:] == pytest.approx(
        tuple(stats.binomtest(successes, 7).proportion_ci())
    )


def test_means_have_students_interval_within_zero_and_one():
    values = [0.4, 0.5, 0.55, 0.45]
    assert mean_accuracy(values)[1:] == pytest.approx(
        tuple(stats.ttest_1samp(values, 0).confidence_interval())
    )
    assert mean_accuracy([0.0, 1.0]) == mean_accuracy([0.5]) == (0.5, 0, 1)
