"""The default model's accuracy on a folder of real series: python benchmarks/accuracy.py FOLDER

FOLDER holds Parquet files of host, metric, time and value. NAME_limits.csv, beside NAME.parquet,
has real capacities; other series are given 1.25 to 3 times their peak. Each file is cut at up to
four past dates for each horizon that it is long enough for.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import capcast
from capcast.core.history import KEY, History
from capcast.core.time.durations import DAY, HOUR
from capcast.evaluation.stretches import peaks_between, quantiles_between
from capcast.forecasting.eligibility import skip_reasons
from capcast.forecasting.horizon import Horizon

HORIZONS = {7: (HOUR, 10), 30: (DAY, 28), 90: (DAY, 270), 365: (DAY, 400)}  # step, least history
LEVELS = np.r_[1:10] / 10
RISK, TARGET = 0.05, 0.9


def cuts(history: History) -> Iterator[tuple[History, History, Horizon]]:
    """The past, and the whole, of the series that run through each horizon."""
    for days, (step, least) in HORIZONS.items():
        if np.median(history.steps) > step:
            continue
        first, last = np.median(history.firsts) + least * DAY, np.median(history.lasts) - days * DAY
        count = min(int((last - first) / DAY / min(days, 90) + 1), 4)
        for start in np.linspace(last, first, max(count, 0)).astype(np.int64) // DAY * DAY:
            horizon = Horizon(int(start), step, days * DAY // step)
            lives = (history.firsts < start - DAY) & (history.lasts >= start + 0.9 * days * DAY)
            past = history.take(lives).keep(history.take(lives).times < start)
            usable = skip_reasons(past, horizon).is_null().to_numpy() & (past.lasts >= start - step)
            if usable.any():
                yield past.take(usable), history.take(lives).take(usable), horizon


def pinball(error: np.ndarray, level: float | np.ndarray) -> np.ndarray:
    return np.maximum(level * error, (level - 1) * error)


def step_scores(past: History, whole: History, horizon: Horizon) -> dict[str, np.ndarray]:
    asked = {"horizon": f"{horizon.length // DAY}d", "step": f"{horizon.step // HOUR}h"}
    edges = horizon.start + np.arange(horizon.steps + 1) * horizon.step
    actual = peaks_between(whole, np.tile(edges, (len(whole), 1)))
    floor = 1e-3 * np.abs(np.nanmean(actual, axis=1)) + 1e-12
    own, naive = (
        capcast.forecast(past, model=model, **asked).quantiles(LEVELS)
        for model in ("default", "seasonal-naive")
    )
    losses = [
        np.nanmean(pinball(actual[..., None] - q, LEVELS), (1, 2)) + floor for q in (own, naive)
    ]
    inside = (own[..., 0] - floor[:, None] <= actual) & (actual <= own[..., -1] + floor[:, None])
    return {
        "steps": np.log(losses[0] / losses[1]),
        "band": inside.sum(1) / (~np.isnan(actual)).sum(1),
    }


def size_scores(past: History, whole: History, horizon: Horizon) -> dict[str, np.ndarray]:
    """Losses on a log scale, beside 1.2 times the same percentile of the last fortnight."""
    forecast, scores = capcast.forecast(past, horizon=f"{horizon.length // DAY}d"), {}
    now, floor = horizon.start, 0.01 * np.abs(past.peaks) + 1e-12
    for percentile in (100, 95):
        share = np.full(len(past), percentile / 100)
        needed = quantiles_between(whole, now, now + horizon.length, share)
        sizes = forecast.demand(percentile).size(RISK)
        plain = 1.2 * quantiles_between(past, now - 14 * DAY, now, share)
        for name, size in {f"p{percentile}": sizes, f"plain{percentile}": plain}.items():
            scores[name] = pinball(np.log((needed + floor) / (size + floor)), 1 - RISK)
        scores[f"short{percentile}"] = needed > sizes + 1e-3 * floor
    earlier = past.keep(past.times < now - HOUR)
    if len(earlier) == len(past):
        before, after = (
            capcast.forecast(each, horizon=f"{min(4 * horizon.length // DAY, 30)}d")
            .demand()
            .size(RISK)
            for each in (earlier, past)
        )
        scores["moved"] = (np.abs(after - before) > 0.05 * before) & (past.steps <= HOUR)
    return scores


def advice_scores(
    past: History, whole: History, horizon: Horizon, limits: pl.DataFrame | None
) -> dict[str, np.ndarray]:
    """Losses in shares of capacity, beside 1.2 times the last quarter's peak."""
    now, peaks = horizon.start, np.ones(len(past))
    recent = quantiles_between(past, now - 90 * DAY, now, peaks)
    table = past.series.select(*KEY, limit=(recent + 1e-9) * np.resize([1.25, 1.6, 3], len(past)))
    if limits is not None:
        table = table.update(limits.cast({"limit": pl.Float64}), on=KEY)
    asked = {"horizon": f"{horizon.length // DAY}d", "target": TARGET, "percentile": 100}
    rows = capcast.plan(past, limits=table, **asked).to_frame().sort(KEY)
    limit = TARGET * table["limit"].to_numpy()
    adds, gives = (rows[name].is_not_null().to_numpy() for name in ("shortfall", "surplus"))
    size = np.where(adds | gives, limit * rows["size"] / rows["capacity"], limit)
    needed = np.minimum(quantiles_between(whole, now, now + horizon.length, peaks), 2 * limit)
    return {
        "advice": pinball((needed - size) / limit, 1 - RISK),
        "plain": pinball((needed - 1.2 * recent) / limit, 1 - RISK),
        "needless": np.where(adds, needed < 0.8 * limit, np.nan),
        "foreseen": np.where(needed >= limit, adds, np.nan),
        "too_small": np.where(gives, needed > size, np.nan),
    }


def scores_of(path: Path) -> Iterator[pl.DataFrame]:
    history, beside = capcast.read(path), path.with_name(f"{path.stem}_limits.csv")
    limits = pl.read_csv(beside).select(*KEY, "limit") if beside.exists() else None
    for cut in cuts(history):
        scores = step_scores(*cut) | size_scores(*cut) | advice_scores(*cut, limits)
        table = pl.DataFrame(scores).cast(pl.Float64).fill_nan(None)
        yield table.with_columns(file=pl.lit(path.stem), days=cut[2].length // DAY)


def main() -> None:
    paths = sorted(Path(sys.argv[1]).glob("*.parquet"))
    scores = pl.concat((each for path in paths for each in scores_of(path)), how="diagonal")
    table = scores.group_by("file", "days", maintain_order=True).agg(
        pl.len().alias("cases"),
        pl.mean("steps").exp(),
        pl.mean("band"),
        *(pl.mean(f"p{p}") / pl.mean(f"plain{p}") for p in (100, 95)),
        pl.mean("short100", "short95", "moved"),
        pl.mean("advice") / pl.mean("plain"),
        pl.mean("needless", "foreseen", "too_small"),
    )
    ratios = pl.col("steps", "p100", "p95", "advice")
    means = table.with_columns(ratios.log()).select(pl.exclude("file", "days", "cases").mean())
    table = pl.concat(
        [table, means.with_columns(ratios.exp(), file=pl.lit("mean"))], how="diagonal"
    )
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=170, float_precision=3):
        pl.Config.set_tbl_formatting("NOTHING").set_tbl_hide_column_data_types()
        print(table)


if __name__ == "__main__":
    main()
