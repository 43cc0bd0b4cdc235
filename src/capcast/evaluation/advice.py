"""How advice to add and to give back turned out, beside sizing by the peak plus 20%."""

import polars as pl

from capcast.evaluation.trials import ROUNDING
from capcast.planning.sizing.sizes import WORTH_RETURNING

PLAIN_RULE = "peak plus 20%"
ENOUGH_CASES = 20  # with fewer, one more or less moves a share by over five points

_NEEDED, _LIMIT, _PLAIN = pl.col("needed"), pl.col("limit"), pl.col("plus_20")
# Each rule's advice, and the use that there is room for once it is followed.
_ADVICE = {
    "capcast": (
        pl.col("status").is_in(["over", "at_risk"]),
        pl.col("surplus").is_not_null(),
        pl.col("advised"),
    ),
    PLAIN_RULE: (_PLAIN > _LIMIT, _PLAIN <= (1 - WORTH_RETURNING) * _LIMIT, _PLAIN),
}


def advice_scores(decisions: pl.DataFrame) -> pl.DataFrame:
    """A row for each resource and rule, of the series that had a limit. The first is for `all`.

    An add was `needless` if use stayed under the limit, and a give-back `too_small` if use passed
    the new size. A run-out was `missed` if there was no advice to add.
    """
    limited = decisions.drop_nulls("limit").with_columns(pl.col("resource").cast(pl.String))
    both = pl.concat([limited.with_columns(resource=pl.lit("all")), limited.sort("resource")])
    ran_out = _NEEDED >= _LIMIT
    scores = (
        both.group_by("resource", maintain_order=True)
        .agg(
            rule=pl.lit(rule),
            decisions=pl.len(),
            adds=adds.sum(),
            needless=(adds & ~ran_out).sum(),
            run_outs=ran_out.sum(),
            missed=(~adds & ran_out).sum(),
            give_backs=gives.sum(),
            too_small=(gives & (room * (1 + ROUNDING) < _NEEDED)).sum(),
        )
        .with_row_index()
        for rule, (adds, gives, room) in _ADVICE.items()
    )
    return pl.concat(scores).sort("index", maintain_order=True).drop("index")
