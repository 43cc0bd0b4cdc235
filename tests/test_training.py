import numpy as np
import pytest
from fleets import samples

from capcast.forecasting.default.network import shipped


@pytest.mark.slow
def test_training_is_seeded_and_gives_weights_of_the_shipped_shape(tmp_path, monkeypatch, request):
    pytest.importorskip("torch")
    monkeypatch.syspath_prepend(request.config.rootpath)
    from training import supply
    from training.learning import learn, refine_highs
    from training.recorded import Library
    from training.synthetic import KINDS, SIZED_KINDS

    for name, small in {"SHELVES": 3, "GROUPS_A_SHELF": 2, "BATCHES_A_SHELF": 2}.items():
        monkeypatch.setattr(supply, name, small)
    samples(np.random.default_rng(0).lognormal(size=2000)).write_parquet(tmp_path / "one.parquet")
    library = Library.read(tmp_path)

    def train():
        weights = learn(supply.batches(library, KINDS), 8, print)
        return refine_highs(weights, supply.batches(library, SIZED_KINDS), 3, print)

    first, second = train(), train()
    assert first.keys() == shipped().weights.keys()
    for name, weights in first.items():
        assert weights.shape == shipped().weights[name].shape
        np.testing.assert_array_equal(weights, second[name])
