from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from loads import observed

from capcast.monotone.methods import fit
from capcast.monotone.nimf import NextObservation, TypicalValue
from capcast.monotone.orthants.tree import Orthants

LIGHTER, HEAVIER = [0, 0.1, 0.2, 0.3, 0.6, 1.2], [0.5, 0.7, 1.1, 1.4, 1.5, 1.6]


def papers_example():
    loads = [*range(440, 500, 10), *range(510, 570, 10)]
    return observed(np.c_[loads, loads], LIGHTER + HEAVIER)


def brute_force(tree, point, side, count):
    gaps = side * (tree.columns[:, : len(tree.rows)] - tree.scaled(point)[:, None])
    places = np.flatnonzero((gaps >= 0).all(0))
    distances = sum(np.square(gaps[:, places]))
    return set(places[np.lexsort((tree.lots[places], distances))][:count])


@given(
    rows=st.sampled_from([1, 5, 60, 3000]),
    drivers=st.sampled_from([1, 2, 16]),
    count=st.sampled_from([1, 20, 199]),
    kind=st.sampled_from(["smooth", "skewed", "tied", "constant"]),
)
def test_the_tree_finds_what_brute_force_finds(rows, drivers, count, kind):
    rng = np.random.default_rng(rows + drivers)
    x = rng.normal(size=(rows + 15, drivers)) + rng.normal(size=(rows + 15, 1))
    x = {"smooth": x, "skewed": np.exp(4 * x), "tied": x.round(), "constant": 0 * x}[kind]
    tree = Orthants.of(x[:rows], rng.integers(3, size=rows) * 1.0, np.ones(drivers))
    np.testing.assert_array_equal(tree.columns.T[:rows], tree.scaled(x[tree.rows]))
    assert sorted(tree.rows) == list(range(rows))
    for side in (-1, 1):
        for point, found in zip(x[rows:], tree.nearest(x[rows:], side, count), strict=True):
            assert set(found[found >= 0]) == brute_force(tree, point, side, count)


@pytest.mark.parametrize(("level", "size", "rank"), [(0.75, 20, 2), (0.9, 20, 1), (0.99, 199, 1)])
def test_bounds_are_ranks_among_the_nearest_rows_in_standard_deviations(level, size, rank):
    rng = np.random.default_rng(0)
    x, y, point = rng.random((2000, 2)) * [1, 1000], rng.random(2000), np.array([0.5, 500])
    nearest = np.linalg.norm((x - point) / x.std(0), axis=1).argsort()
    lighter, heavier = (y[nearest][(s * (x[nearest] - point) >= 0).all(1)][:size] for s in (-1, 1))
    interval = fit(observed(x, y), "nimf").at(a=0.5, b=500).interval(level)
    assert interval == (np.sort(lighter)[rank - 1], np.sort(heavier)[-rank])


def test_the_papers_worked_example():
    assert fit(papers_example(), "nimf-median").at(a=500, b=500).interval(0.75) == (0.1, 1.5)


@pytest.mark.parametrize("alpha", [0.5, 0.25, 0.1, 0.01])
def test_the_papers_rank_is_its_equation_4(alpha):
    def phi(n):
        holds = (sum(comb(n, i) for i in range(k, n + 1)) / 2**n for k in range(n + 1))
        return sum(chance >= 1 - alpha / 2 for chance in holds) - 1

    ranks = TypicalValue().ranks(np.arange(40), np.array(alpha / 2))
    assert ranks.tolist() == [phi(n) for n in range(40)]
    assert TypicalValue().needs(np.array(alpha / 2)) == np.flatnonzero(ranks)[0]


@pytest.mark.parametrize(("level", "needed"), [(0.75, 7), (0.8, 9), (0.9, 19), (0.999, 1999)])
def test_rounding_of_a_level_costs_no_rank(level, needed):
    for tail in np.array([(1 - level) / 2, 1 - (1 + level) / 2]):
        assert NextObservation().needs(tail) == needed
        assert NextObservation().ranks(np.array([needed - 1, needed]), tail).tolist() == [0, 1]


def test_an_unsupported_bound_is_infinite_and_the_note_says_what_would_help():
    (row,) = fit(papers_example(), "nimf").at(a=500, b=500).to_frame(0.75).rows(named=True)
    assert (row["lower"], row["upper"]) == (-np.inf, np.inf)
    assert "it takes 7" in row["note"]
    assert "lower --level" in row["note"]


def test_crossed_bounds_are_surfaced_and_not_swapped():
    response = fit(observed(np.arange(100), -np.arange(100) - 50 * (np.arange(100) > 49)), "nimf")
    (row,) = response.at(a=49.5).to_frame().rows(named=True)
    assert (row["lower"], row["upper"]) == (-49, -100)
    assert "evidence against" in row["note"]


def test_ties_and_duplicates_give_one_answer_in_any_order_and_a_fair_one():
    rng = np.random.default_rng(0)
    x, y = np.c_[rng.integers(50, size=10_000), np.ones(10_000)], rng.integers(10, size=10_000)
    answers = [
        fit(observed(x[order], y[order]), "nimf").at(a=np.arange(50), b=1).interval(0.5)
        for order in (np.arange(10_000), y.argsort(), rng.permutation(10_000))
    ]
    np.testing.assert_array_equal(answers[1:], [answers[0]] * 2)
    assert np.mean(answers[0], axis=1) == pytest.approx([2, 7], abs=0.6)


def test_the_support_holds_each_bound_with_its_time():
    rng = np.random.default_rng(0)
    x = rng.random((500, 2))
    prediction = fit(observed(x, x.sum(1), timed=True), "nimf", neighbours=30).at(a=0.5, b=0.5)
    rows = prediction.support()
    assert rows["bound"].to_list() == ["lower"] * 30 + ["upper"] * 30
    assert tuple(rows.filter("is_bound")["y"]) == prediction.interval()
    assert rows.filter(bound="lower")["a"].max() <= 0.5 <= rows.filter(bound="upper")["b"].min()
    assert rows["time"].dt.hour().to_list() == ((rows["row"] - 1) % 24).to_list()
