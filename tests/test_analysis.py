import pytest
from scipy import stats

from compolab.analysis.intervals import accuracy_interval, share


@pytest.mark.parametrize("successes", [0, 3, 7])
def test_shares_have_the_exact_interval(successes):
    assert share(successes, 7)[1:] == pytest.approx(
        tuple(stats.binomtest(successes, 7).proportion_ci())
    )


def test_means_have_students_interval():
    values = [0.4, 0.5, 0.55, 0.45]
    assert accuracy_interval(values)[1:] == pytest.approx(
        tuple(stats.ttest_1samp(values, 0).confidence_interval())
    )


@pytest.mark.parametrize("values", [[0.5], [0, 0, 0], [0.999] * 5, [1, 1, 0, 0, 1], [1, 1, 0.99]])
def test_an_interval_that_would_mislead_is_not_given(values):
    assert accuracy_interval(values) is None
