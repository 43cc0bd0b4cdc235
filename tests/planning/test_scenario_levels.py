import runpy
from pathlib import Path


def test_scenarios_keep_their_level_where_the_true_response_is_known():
    study = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "scenario_levels.py"))
    for too_small, covered, oversize in study["simulate"](6, (-0.2, 0.4), study["TrueLaw"]()):
        assert too_small <= 1.5 * study["RISK"]
        assert 0.75 <= covered <= 0.9
        assert oversize < 1.25
