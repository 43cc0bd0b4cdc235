import numpy as np
import polars as pl
import pytest
from fleets import samples


@pytest.fixture(scope="session")
def table():
    """24 hosts in neither numeric nor sorted order, with what only the whole fleet can tell."""
    rng, hours = np.random.default_rng(0), np.arange(24 * 10)
    tables = []
    for i in rng.permutation(24):
        daily = 1 + 0.3 * np.sin(2 * np.pi * hours / 24 + i)
        idle = 0.01 if i > 3 else 1  # alone, these would not be taken for percentages
        facts = {"host": f"h{i}", "pool": f"p{i % 3}"}
        cpu = idle * 50 * daily * rng.lognormal(0, 0.05, len(hours))
        disk = 40 + i * hours / 200 + rng.normal(0, 0.2, len(hours))
        disk[-72:] *= np.nan if i == 7 else 1  # has stopped
        tables += [samples(cpu, metric="cpu", **facts), samples(disk, metric="disk", **facts)]
    return pl.concat(tables)
