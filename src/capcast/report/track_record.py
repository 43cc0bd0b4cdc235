"""How advice at past dates turned out, in plain words."""

from collections.abc import Sequence
from typing import Any

from capcast.core.wording import counted
from capcast.evaluation.advice import ENOUGH_CASES, PLAIN_RULE
from capcast.evaluation.decisions import TrackRecord
from capcast.report.blocks import Blocks, Listing, Paragraph, Row
from capcast.report.text import percent

type Scores = dict[str, Any]

_RESOURCES = {"cpu": "CPU", "unknown": "other", "count": "counts"}
_SHARES = (("needless", "adds"), ("missed", "run_outs"), ("too_small", "give_backs"))


def advice_blocks(record: TrackRecord) -> Blocks:
    if not (scores := record.advice().rows(named=True)):
        yield Paragraph("No series had a limit, so there was no advice to check; see --limits.")
        return
    own, plain, *by_resource = scores
    yield Paragraph(_adds(own, plain))
    yield Paragraph(_give_backs(own, plain, record.promised_risk))
    yield _table(by_resource)


def _adds(own: Scores, plain: Scores) -> str:
    said = "capcast never said to add."
    if own["adds"]:
        said = (
            f"capcast said to add {counted(own['adds'], 'time')}, and in {own['needless']:,} of "
            "those cases use stayed under the limit after all."
        )
    if own["run_outs"]:
        said += f" It missed {own['missed']:,} of {counted(own['run_outs'], 'run-out')}."
    return (
        f"{said}{_caution(own['adds'])} Sizing by the {PLAIN_RULE} would have added "
        f"{counted(plain['adds'], 'time')}, {plain['needless']:,} of them needlessly, "
        f"and missed {plain['missed']:,}."
    )


def _give_backs(own: Scores, plain: Scores, risk: float) -> str:
    said = "capcast never said to give back."
    if count := own["give_backs"]:
        said = (
            f"capcast said to give back {counted(count, 'time')}, and {own['too_small']:,} of the "
            f"smaller sizes ({percent(own['too_small'] / count)}) proved too small, where "
            f"{percent(risk)} was promised."
        )
    return (
        f"{said}{_caution(count)} The {PLAIN_RULE} would have given back "
        f"{counted(plain['give_backs'], 'time')}, {plain['too_small']:,} of them too much."
    )


def _caution(cases: int) -> str:
    return " That is too few cases to judge by." if 0 < cases < ENOUGH_CASES else ""


def _table(scores: Sequence[Scores]) -> Listing:
    def cell(row: Scores, part: str, whole: str) -> str:
        if not row[whole]:
            return "-"
        share = percent(row[part] / row[whole]) if row[whole] >= ENOUGH_CASES else "too few"
        return f"{row[part]:,} of {row[whole]:,} ({share})"

    rows = [
        Row(
            f"{_RESOURCES.get(row['resource'], row['resource'])}, by {row['rule']}",
            [cell(row, *share) for share in _SHARES],
        )
        for row in scores
    ]
    heading = Row("Advice on", ("needless adds", "missed run-outs", "give-backs too small"))
    return Listing(heading, rows, "Series without a limit are left out.")
