"""What the peak network knows of each series as a whole. None of it leaps from hour to hour."""

import numpy as np

from capcast.core.arrays import Floats
from capcast.core.time.durations import HOUR
from capcast.forecasting.default.network import Features
from capcast.forecasting.default.ordered import mean_of_seen, median_of_seen
from capcast.forecasting.default.peaks.trends import Trends
from capcast.forecasting.samples import FEWEST_DAYS, MOST_DAYS, Days, Samples, fading

_ONE_EVENT = 0.9  # days: peaks closer together than this count once


def ranked_peaks(peaks: Floats, ages: Floats) -> Floats:
    """[series, 8]: the 2nd, 3rd, 5th, 9th and 17th highest of months; 2nd, 3rd and 5th of weeks."""
    peaks, ages = peaks[:, -FEWEST_DAYS:], ages[:, -FEWEST_DAYS:]
    is_near, is_rising = np.abs(np.diff(ages)) < _ONE_EVENT, np.diff(peaks) >= 0
    events = peaks.copy()
    events[:, :-1] *= ~(is_near & is_rising)
    events[:, 1:] *= ~(is_near & ~is_rising)
    months, weeks = (np.sort(events * fading(ages, memory)) for memory in (56, 14))
    ranked = np.c_[months[:, [-2, -3, -5, -9, -17]], weeks[:, [-2, -3, -5]]]
    # A short history has few events, and its lowest day stands in for the rest.
    lowest = np.where(ages[:, -14:] > 0, peaks[:, -14:], np.inf).min(1, keepdims=True)
    return np.maximum(ranked, np.where(np.isfinite(lowest), lowest, 0))


def summarise(
    samples: Samples,
    days: Days,
    remembered: Floats,
    ranked: Floats,
    trends: Trends,
    years: Floats,
    resources: Floats,
) -> Features:
    peaks, ages = (np.nan_to_num(x[:, -FEWEST_DAYS:]) for x in (days.peaks, days.ages))
    levels: dict[str, Floats | list[Floats]] = {
        "remembered peaks": remembered,
        "ranked peaks": ranked,
        "earlier peaks": [(peaks * (1 - fading(ages, m))).max(1) for m in (3.5, 7, 14)],
        "usual peaks": [median_of_seen(days.peaks[:, -n:]) for n in (7, 28, FEWEST_DAYS)],
        "means": [mean_of_seen(days.means[:, -n:]) for n in (3, 7, 28, FEWEST_DAYS)],
        "lows": [median_of_seen(days.lows[:, -n:]) for n in (7, 28)],
    }
    groups = {}
    for name, parts in levels.items():
        level = np.column_stack(parts) if isinstance(parts, list) else parts
        groups[name] = np.c_[np.arcsinh((level - 1) / 0.01), np.log(level + 0.003)]
    for name, changes in trends.by_name.items():
        groups[f"slopes of {name}"] = np.arcsinh(3000 * np.c_[changes.median, changes.mean[:, 2:]])
        groups[f"scatter of {name}"] = np.log(np.c_[changes.scatter, changes.quartile_gap] + 1e-5)
        groups[f"agreement of {name}"] = np.arcsinh(changes.median / (changes.quartile_gap + 1e-5))
    month = np.diff(days.peaks[:, -29:])
    seen = (~np.isnan(month)).sum(1)
    groups |= {
        "roughness": np.log(np.c_[*(mean_of_seen(days.roughness[:, -n:]) for n in (7, 28))] + 1e-5),
        "days that rose or fell": np.c_[(month > 0).sum(1), (month < 0).sum(1)]
        / (seen[:, None] + 1),
        "days seen": seen / 28,
        "days of history": np.log(samples.spans.clip(0.01, MOST_DAYS)),
        "sampling step": np.log(samples.steps / HOUR).clip(-2.5, np.log(24)),
        "years": years,
        "resource": resources,
    }
    return Features.of(groups, len(samples))
