"""All of training that needs no PyTorch, and with `-m slow` the rest."""

import subprocess
import sys
from itertools import islice

import numpy as np
import polars as pl
import pytest
from fleets import samples

from capcast.core.resources import Resource
from capcast.core.time.durations import HOUR
from capcast.forecasting.default.network import Network, shipped
from training import peak_examples, step_examples, synthetic
from training.ingredients import Ingredients
from training.recorded import Library
from training.supply import Examples, batches

MAKERS = {"steps": step_examples, "peaks": peak_examples}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("series"), np.random.default_rng(0)
    hosts = [f"vm{i}" for i in range(24)]
    tables = [samples(rng.lognormal(size=720), host=host, metric="cpu_cores") for host in hosts]
    pl.concat(tables).write_parquet(folder / "vms.parquet")
    limits = pl.DataFrame({"host": hosts, "metric": "cpu_cores", "limit": 64})
    limits.write_csv(folder / "vms_limits.csv")
    return folder


def test_a_library_knows_its_files_and_real_capacities(folder):
    library = Library.read(folder)
    assert list(library.checksums) == ["vms.parquet", "vms_limits.csv"]
    assert {(each.resource, each.capacity, each.day) for each in library.recordings} == {
        (Resource.CPU, 64, 24)
    }


@pytest.mark.parametrize("kind", synthetic.KINDS)
@pytest.mark.parametrize("day", [4, 24])
def test_every_kind_of_series_is_finite_and_not_negative(kind, day):
    for seed in range(20):
        use, _ = synthetic.series(Ingredients(np.random.default_rng(seed), 400, day, 20_000), kind)
        assert use.shape == (400 * day,)
        assert np.isfinite(use).all()
        assert use.min() >= 0


@pytest.mark.parametrize("name", MAKERS)
def test_examples_are_seeded_and_have_the_shipped_weights_features(folder, name):
    library = Library.read(folder)
    for seed in range(4):
        first, again = (MAKERS[name].make_group(np.random.default_rng(seed), library) for _ in "12")
        assert {part: list(names) for part, names in first.names.items()} == shipped(name).record[
            "features"
        ]
        for key, part in first.arrays.items():
            np.testing.assert_array_equal(part, again.arrays[key])
            assert key in ("actual", "capacity") or np.isfinite(part).all()


def test_the_need_is_the_percentile_of_what_came_next():
    values = np.random.default_rng(0).lognormal(size=300)
    cut = peak_examples.Cut(values, 100, HOUR, Resource.CPU)
    found = peak_examples._needed(cut, np.array([1, 2, 7]), np.array([1, 0.05, 0]))
    expected = [np.nan, np.percentile(values[100:148], 95), values[100:268].max()]
    np.testing.assert_allclose(found, expected)


def test_the_supply_renews_its_examples_as_it_goes():
    def group(number):
        return Examples({}, {"summary": np.full(10, number)})

    drawn = [batch["summary"] for batch in islice(batches(group, 20, 8, uses=2), 50)]
    assert drawn[0].max() <= 1
    assert drawn[-1].min() >= 40


@pytest.mark.parametrize("name", MAKERS)
def test_the_shipped_weights_say_how_they_were_made(name):
    record = shipped(name).record
    assert all(len(checksum) == 64 for checksum in record["data"].values())
    assert record["data"]
    assert record["seed"] == 0
    assert {"python", "numpy", "torch"} <= record["versions"].keys()


@pytest.mark.slow
def test_training_is_seeded_and_gives_weights_of_the_shipped_shape(folder, tmp_path, request):
    pytest.importorskip("torch")
    for run in "ab":
        words = [
            sys.executable,
            "-m",
            "training",
            folder,
            "--effort=0.001",
            "--out",
            tmp_path / run,
        ]
        subprocess.run(words, cwd=request.config.rootpath, check=True)
    for name in MAKERS:
        first, second = (Network.load(tmp_path / run / f"{name}.npz").weights for run in "ab")
        assert first.keys() == shipped(name).weights.keys()
        for key, weights in first.items():
            assert weights.shape == shipped(name).weights[key].shape
            np.testing.assert_array_equal(weights, second[key])
