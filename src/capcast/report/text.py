"""Names, figures and dates as every output spells them. A missing figure is a dash."""

from collections.abc import Sequence
from datetime import date

from capcast.core.units import format_quantity


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal or break a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quantity(value: float | None, unit: str | None) -> str:
    """A bound that is infinite has no unit."""
    return "-" if value is None else format_quantity(value, unit if abs(value) < 1e300 else None)


def without_unit_of(first: str, second: str) -> str:
    """In `855 of 1,000 GiB`, the unit is said once where both have the same."""
    return first.removesuffix(second.lstrip("0123456789.,"))


def probability(chance: float | None) -> str:
    """Never 0% or 100%, which no forecast can promise."""
    if chance is None:
        return "-"
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"


def percent(share: float | None, digits: int = 2) -> str:
    """A share close to the whole gets a digit more, so that it is not rounded up to 100%."""
    if share is None:
        return "-"
    if 0 < share < 1e-5:
        return "<0.001%"
    return f"{float(f'{100 * share:.{digits + (share > 0.99)}g}'):g}%"


def money(amount: float) -> str:
    return f"{amount:,.2f}".removesuffix(".00")


def full_date(day: date | None) -> str:
    return f"{day.day} {day:%b %Y}" if day else "-"


def opening(text: str) -> str:
    return text[:1].upper() + text[1:]


def clauses(*parts: str | None, by: str = "; ") -> str:
    """Those parts that say something, joined."""
    return by.join(part for part in parts if part)


def listed(words: Sequence[str]) -> str:
    """`a, b and c`"""
    return clauses(", ".join(words[:-1]), *words[-1:], by=" and ")
