"""Which model is best, and whether the trials are enough to say so."""

import math
from dataclasses import dataclass

import polars as pl
lazy from scipy.special import stdtrit

from capcast.core.history import KEY
from capcast.evaluation.trials import ROUNDING

_CONFIDENCE = 0.95
_MOST_FAILED = 0.1  # a model that fails more of its trials than this cannot win
_WIDEST = math.log(10)  # no one series counts for more than tenfold
_TRIFLE = 1e-3  # a loss below this share of use tells models apart no more than a constant does


@dataclass(frozen=True)
class Verdict:
    leader: str | None  # the model with the least quantile loss
    within_noise: tuple[str, ...]  # those that it does not clearly beat
    sentence: str

    @property
    def winner(self) -> str | None:
        return None if self.within_noise else self.leader

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True)
class Contest:
    """One model against another, on the trials that both could fit."""

    ratio: float  # of their quantile losses, as a geometric mean over series
    margin: float  # the half-width of the confidence interval of its logarithm

    @property
    def is_won(self) -> bool:
        return math.log(self.ratio) + self.margin < -ROUNDING


def contest(trials: pl.DataFrame, model: str, rival: str, overlap: float = 1) -> Contest:
    """Series share their cut-offs, so the margin is the wider of those by series and by cut-off."""
    fitted = trials.filter(pl.col("failure").is_null())
    floor = _TRIFLE * pl.col("size").mean().over(KEY) + 1e-20
    ours, theirs = (
        fitted.filter(model=name).select(*KEY, "cutoff", loss=pl.col("loss") + floor)
        for name in (model, rival)
    )
    pairs = ours.join(theirs, on=[*KEY, "cutoff"], suffix="_rival", maintain_order="left")
    if pairs.is_empty():
        return Contest(math.nan, math.inf)
    loss, other = pl.col("loss"), pl.col("loss_rival")
    usual, usual_other = loss.mean().over(KEY), other.mean().over(KEY)
    pairs = pairs.with_columns(log=(usual / usual_other).log().clip(-_WIDEST, _WIDEST))
    # To first order, how each trial moves its series' logarithm.
    pairs = pairs.with_columns(pull=pl.col("log") + loss / usual - other / usual_other)
    by_series = pairs.group_by(KEY, maintain_order=True).agg(pl.col("log").first())["log"]
    by_cutoff = pairs.group_by("cutoff", maintain_order=True).agg(pl.col("pull").mean())["pull"]
    margins = [m for m in (_margin(by_series, 1), _margin(by_cutoff, overlap)) if m is not None]
    return Contest(math.exp(by_series.to_numpy().mean()), max(margins, default=math.inf))


def judge(trials: pl.DataFrame, baseline: str, overlap: float = 1) -> Verdict:
    failed = trials.group_by("model", maintain_order=True).agg(
        pl.col("failure").is_not_null().mean()
    )
    models = failed.filter(pl.col("failure") <= _MOST_FAILED)["model"].to_list()
    if not models:
        return Verdict(None, (), "No winner: every model failed too many of its trials.")
    leader, *rivals = sorted(models, key=lambda model: contest(trials, model, baseline).ratio)
    if not rivals:
        return Verdict(leader, (), f"{leader} is the only model that fitted enough of its trials.")
    contests = {rival: contest(trials, leader, rival, overlap) for rival in rivals}
    unbeaten = tuple(rival for rival, result in contests.items() if not result.is_won)
    if unbeaten:
        tied = f"the difference between {leader} and {', '.join(unbeaten)} is within noise"
        return Verdict(leader, unbeaten, f"No clear winner: {tied}.")
    lead = f"its quantile loss is {1 - contests[rivals[0]].ratio:.0%} below that of {rivals[0]}"
    return Verdict(leader, (), f"{leader} wins: {lead}, the next best, by more than noise.")


def _margin(groups: pl.Series, overlap: float) -> float | None:
    if len(groups) < 2:
        return None
    independent = 1 + (len(groups) - 1) / overlap
    reach = stdtrit(independent - 1, (1 + _CONFIDENCE) / 2)
    return float(reach * groups.to_numpy().std(ddof=1) / math.sqrt(independent))
