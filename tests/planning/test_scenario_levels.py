import runpy
from pathlib import Path

import pytest

STUDY = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "scenario_levels.py"))


@pytest.mark.parametrize("model", [STUDY["TrueLaw"](), "default"])
def test_scenarios_keep_their_level_where_the_true_response_is_known(model):
    for too_small, covered, oversize in STUDY["simulate"](18, (-0.2, 0.4), model):
        assert too_small <= 1.5 * STUDY["RISK"]
        assert 0.75 <= covered <= 0.9
        assert oversize < 1.25
