"""examples/paper.py against the numbers that the paper prints."""

import runpy
from pathlib import Path

import numpy as np
import pytest

PRINTED = {
    "linear": (
        "0.1741231·x + 9.911323",
        0.1076,
        10.7267,
        [14.263, 14.4371, 14.6112, 14.7853, 14.9594, 15.1336],
    ),
    "exponential": (
        "exp(0.01359848·x + 1.911124)",
        0.1117,
        5.8468,
        [9.4877, 9.6176, 9.7493, 9.8828, 10.0181, 10.1553],
    ),
    "s-curve": (
        "100 / (exp(-0.01589386·x + 2.583016) + 1)",
        -0.1125,
        6.5295,
        [10.131, 10.2766, 10.424, 10.5733, 10.7245, 10.8776],
    ),
}


@pytest.fixture(scope="module")
def paper():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / "paper.py"))


@pytest.mark.parametrize("model", PRINTED)
def test_the_curves_are_the_papers(paper, model):
    equation, correlation, mean_error, predicted = PRINTED[model]
    result = paper["six_steps"](model)
    assert result.details["equation"][0] == f"y = {equation}"
    assert round(result.details["correlation"][0], 4) == correlation
    # The paper predicts from its rounded coefficients.
    np.testing.assert_allclose(paper["medians"](result), predicted, atol=0.03)
    assert paper["mean_errors"](paper["medians"](result))[0] == pytest.approx(mean_error, abs=0.03)


def test_the_network_beats_the_curves_and_yesterday_beats_the_network(paper, capsys):
    paper["main"]()
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    one_step = {row[0].rstrip(","): float(row[-1]) for row in rows[-8:-2]}
    assert one_step["seasonal-naive"] == 0.0023
    assert one_step["seasonal-naive"] < one_step["backprop"] < 1 < one_step["exponential"]
    assert "default" in one_step
