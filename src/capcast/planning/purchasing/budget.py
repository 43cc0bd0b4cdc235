"""What the orders cost in each calendar quarter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from capcast.planning.purchasing.orders import Order

_DAY = timedelta(days=1)
_DAYS_A_MONTH = 365 / 12


@dataclass(frozen=True)
class Quarter:
    quarter: str  # as `2027 Q1`
    start: date  # its first and last days within the horizon
    end: date
    likely: float  # if every series grows as its median forecast does
    at_risk: float  # to keep every series within its risk


def budget_for(
    likely: Sequence[Order], at_risk: Sequence[Order], first: date, last: date
) -> tuple[Quarter, ...]:
    def spent(orders: Sequence[Order], start: date, end: date) -> float:
        """A purchase is paid when ordered, a late one today, and a rent from when it is needed."""
        total = 0.0
        for order in orders:
            if order.monthly:
                days = (end - max(start, order.needed_by)).days + 1
                total += order.cost * max(days, 0) / _DAYS_A_MONTH
            elif start <= min(max(order.order_by, first), last) <= end:
                total += order.cost
        return round(total, 2)

    return tuple(
        Quarter(name, start, end, spent(likely, start, end), spent(at_risk, start, end))
        for name, start, end in _quarters(first, last)
    )


def _quarters(start: date, last: date) -> Iterator[tuple[str, date, date]]:
    while start <= last:
        number = (start.month + 2) // 3
        following = date(start.year + number // 4, 3 * number % 12 + 1, 1)
        yield f"{start.year} Q{number}", start, min(following - _DAY, last)
        start = following
