"""Small made-up histories for tests."""

from datetime import datetime

import numpy as np
import polars as pl

from capcast.api import reading
from capcast.core.history import History
from capcast.settings.plan import PlanSpec

NOW = datetime(2026, 6, 4)


def samples(values, host="a", metric="used", step="1h", **facts):
    """A long table of one series whose last step ends at NOW. NaN is a gap."""
    values = np.asarray(values, dtype=float)
    length = np.timedelta64(int(step[:-1]), {"d": "D"}.get(step[-1], step[-1]))
    times = np.datetime64(NOW, "us") + np.arange(-len(values), 0) * length
    table = pl.DataFrame({"host": host, "metric": metric, "time": times, "value": values})
    return table.drop_nans("value").with_columns(**{k: pl.lit(v) for k, v in facts.items()})


def history(*rows, **options):
    """A history with a host (h0, h1, ...) for each row of values."""
    tables = [samples(row, host=f"h{i}", **options) for i, row in enumerate(rows)]
    return History.from_samples(pl.concat(tables))


def read_fleet(source, **options):
    return reading.read_fleet(PlanSpec.of({"sources": source, **options}))
