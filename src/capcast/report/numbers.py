"""Figures as every output spells them. One that is missing is a dash."""

from capcast.core.units import format_quantity


def quantity(value: float | None, unit: str | None) -> str:
    """A bound that is infinite has no unit."""
    return "-" if value is None else format_quantity(value, unit if abs(value) < 1e300 else None)


def probability(chance: float | None) -> str:
    """Never 0% or 100%, which no forecast can promise."""
    if chance is None:
        return "-"
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"


def money(amount: float) -> str:
    return f"{amount:,.2f}".removesuffix(".00")
