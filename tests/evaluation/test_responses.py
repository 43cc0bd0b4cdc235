import numpy as np
import pytest
from loads import observed, simulated

from capcast import CapcastError
from capcast.evaluation.responses import compare


def test_every_method_is_scored_on_the_same_unseen_rows():
    comparison = compare(
        observed(*simulated(np.random.default_rng(0), 1500, "growing")), level=0.75
    )
    scores = {row["method"]: row for row in comparison.to_frame().rows(named=True)}
    assert {row["rows"] for row in scores.values()} == {450}
    assert min(scores, key=lambda method: scores[method]["score"]) == "default"
    assert scores["nimf"]["bounded"] < 1 == scores["default"]["bounded"]

    y, low, high = comparison.intervals.filter(method="default")[:, 2:].to_numpy().T
    misses = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    assert scores["default"]["score"] == pytest.approx(np.mean(high - low + 8 * misses))
    assert scores["default"]["coverage"] == pytest.approx(np.mean(misses == 0))


def test_a_series_is_tested_on_its_latest_rows():
    comparison = compare(observed(range(20), range(20), timed=True), methods=["nimf"])
    assert comparison.intervals["row"].to_list() == [15, 16, 17, 18, 19, 20]


def test_hiding_the_top_keeps_equal_loads_together():
    seen = observed(np.arange(40) % 4, np.arange(40))
    comparison = compare(seen, methods=["regression"], hide_top="a")
    assert (comparison.intervals["actual"] % 4).to_list() == [3] * 10
    with pytest.raises(CapcastError, match="varies too little"):
        compare(observed(np.ones(40), np.arange(40)), hide_top="a")
