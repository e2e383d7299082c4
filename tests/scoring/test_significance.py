from itertools import product

import numpy as np
import pytest
from scipy import stats

from medsift.errors import InputError
from medsift.scoring import (
    ALL,
    Scores,
    bootstrap,
    compare,
    f_score,
    paired_randomisation,
    paired_t_test,
    pooled_randomisation,
)


def system(random, gold, recall=0.8):
    right = random.binomial(gold, recall)
    return Scores(("x", "y"), np.stack([right, random.poisson(1, gold.shape), gold - right], -1))


def two_systems(documents, seed=0, recall=0.8):
    random = np.random.default_rng(seed)
    gold = random.poisson(6, (documents, 2))
    return system(random, gold), system(random, gold, recall)


def test_paired_randomisation_agrees_with_trying_every_swap():
    first, second = two_systems(10, recall=0.7)
    both = np.stack([first.counts.sum(1), second.counts.sum(1)])
    differences = [
        abs(f_score(both[swap, range(10)].sum(0)) - f_score(both[1 - swap, range(10)].sum(0)))
        for swap in map(np.array, product((0, 1), repeat=10))
    ]
    exact = np.mean(np.array(differences) >= differences[0] - 1e-9)
    assert paired_randomisation(first, second, 40_000)[ALL] == pytest.approx(exact, abs=0.01)
    assert paired_randomisation(first, first) == {ALL: 1, "x": 1, "y": 1}


def test_equal_systems_are_told_apart_about_one_time_in_twenty():
    p_values = [paired_randomisation(*two_systems(60, seed), 399, seed=seed)[ALL] for seed in range(1000)]
    assert 0.03 < np.mean(np.array(p_values) <= 0.05) < 0.07


def test_the_pooled_test_is_fishers_on_precision():
    first, second = (Scores(("x",), np.array([[counts]])) for counts in ([70, 30, 30], [80, 20, 20]))
    fisher = stats.fisher_exact([[80, 20], [70, 30]], alternative="greater").pvalue
    assert pooled_randomisation(first, second, 100_000)[ALL] == pytest.approx(fisher, abs=0.005)


def test_the_t_test_is_scipys():
    first, second = two_systems(50, recall=0.75)
    folds = np.arange(50) % 5
    ours, theirs = ([each.select(folds == fold).types["y"].f1 for fold in range(5)] for each in (first, second))
    assert paired_t_test(first, second, folds)["y"] == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)
    assert paired_t_test(first, first)[ALL] == 1
    with pytest.raises(InputError, match="cannot make"):
        paired_t_test(first, second, 51)


def test_the_bootstrap_is_scipys():
    scores, _ = two_systems(80)
    theirs = stats.bootstrap(
        (np.arange(80),),
        lambda drawn: scores.select(drawn).micro.f1,
        n_resamples=3000,
        method="percentile",
        random_state=0,
    )
    assert bootstrap(scores, 3000).micro["f1"] == pytest.approx(tuple(theirs.confidence_interval), abs=0.25)


@pytest.mark.parametrize("test", ["paired", "pooled", "t-test"])
def test_compare_takes_every_pair_and_systems_with_other_types(test):
    good, poor = two_systems(200, recall=0.4)
    only_x = Scores(("x",), good.counts[:, :1])
    comparisons = compare({"good": good, "poor": poor, "only x": only_x}, test, shuffles=500)
    assert [each[:2] for each in comparisons] == [("good", "poor"), ("good", "only x"), ("poor", "only x")]
    assert comparisons[0].significant() == [ALL, "x", "y"]
    assert comparisons[0].differences[ALL] > 0
    assert "x" not in comparisons[1].significant()
