"""Where run-out dates fall along a plan's horizon, from 0 at its start to 100 at its end."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from capcast.report.words import PlanWords

_MOST_TICKS = 6
_HOURS = (0.25, 1, 3, 6, 12, 24, 48, 7 * 24, 14 * 24)


@dataclass(frozen=True, eq=False)
class RunOutTimeline:
    say: PlanWords

    def ticks(self) -> list[tuple[float, str]]:
        """At round hours, days or weeks, or else on the first of some months."""
        start, end = self.say.plan.start, self.say.plan.end
        midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
        steps = (timedelta(hours=hours) for hours in _HOURS)
        if step := next((s for s in steps if end - start <= _MOST_TICKS * s), None):
            marks = [midnight + n * step for n in range((end - midnight) // step + 1)]
            labels = {m: f"{m:%H:%M}" if m.hour or m.minute else f"{m.day} {m:%b}" for m in marks}
        else:
            every = next(
                n for n in (1, 2, 3, 6, 12, 24) if (end - start).days <= _MOST_TICKS * 31 * n
            )
            years, months = range(start.year, end.year + 1, -(-every // 12)), range(1, 13, every)
            marks = [midnight.replace(year, month, 1) for year in years for month in months]
            labels = {m: f"{m:%Y}" if m.month == 1 and every > 1 else f"{m:%b}" for m in marks}
        return [(self.place(m), label) for m, label in labels.items() if start <= m < end]

    def place(self, moment: datetime | None) -> float:
        start, end = self.say.plan.start, self.say.plan.end
        share = ((moment or end) - start) / (end - start)
        return round(100 * min(max(share, 0), 1), 2)
