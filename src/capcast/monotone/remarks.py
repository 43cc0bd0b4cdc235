"""What a method has to say about some of the points that it was asked."""

from collections.abc import Sequence

import polars as pl

from capcast.core.arrays import Mask

Remark = tuple[Mask, str]
"""The points that it applies to, and its text."""


def join_remarks(remarks: Sequence[Remark]) -> pl.Series:
    """A note for each point, which is empty where there is nothing to say."""
    texts = [pl.when(pl.Series(applies)).then(pl.lit(text)) for applies, text in remarks]
    return pl.select(note=pl.concat_str(texts, separator="; ", ignore_nulls=True)).to_series()
