"""Regret of a year's commitment: `python benchmarks/commitments.py FILE... [--host PATTERN]`.

The files hold years of hourly cloud demand. At a cut-off every 60 days, each rule picks a level
from the past alone. Its regret is what the best level in hindsight would have saved beyond it, as a
share of the year's on-demand cost.
"""

import argparse
from datetime import timedelta

import numpy as np
import polars as pl

import capcast

YEAR, MONTH = timedelta(days=365), timedelta(days=30)
FIRST_CUTOFF, BETWEEN = timedelta(days=180), timedelta(days=60)
DISCOUNTS = (0.3, 0.4, 0.6)
TIME = pl.col("time")


def saving(level, use, discount):
    return (np.minimum(use, level).mean() - (1 - discount) * level) / use.mean()


def trials(samples):
    cutoff, end = samples["time"].min() + FIRST_CUTOFF, samples["time"].max()
    while cutoff + YEAR <= end + timedelta(hours=1):
        past = samples.filter(cutoff > TIME)
        use = samples.filter(TIME.is_between(cutoff, cutoff + YEAR, "left"))["value"].to_numpy()
        for discount in DISCOUNTS:
            (ours,) = capcast.commit(past, discount=discount, term="1y").series
            usual = past.filter(cutoff - MONTH <= TIME)["value"].quantile(discount)
            best, saved = (
                saving(c, use, discount) for c in (np.quantile(use, discount), ours.commit)
            )
            yield {
                "host": ours.host,
                "discount": discount,
                "regret": best - saved,
                "last month's": best - saving(usual, use, discount),
                "expected saving": ours.saving_share,
                "saving": saved,
                "stated chance of loss": ours.loss_probability,
                "lost": saved < 0,
            }
        cutoff += BETWEEN


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--host", default="*-total")
    asked = parser.parse_args()
    series = capcast.read(asked.files, host=asked.host).to_frame().partition_by("host", "metric")
    table = pl.DataFrame([row for samples in series for row in trials(samples)])
    means = pl.len(), pl.exclude("host", "discount").mean()
    ratio = (pl.col("regret") / pl.col("last month's")).alias("ratio")
    with pl.Config(tbl_cols=-1, tbl_width_chars=160, float_precision=4):
        for by in ("host", "discount"):
            print(table.group_by(by).agg(means).sort(by).with_columns(ratio))
        print(table.select(means).with_columns(ratio))


if __name__ == "__main__":
    main()
