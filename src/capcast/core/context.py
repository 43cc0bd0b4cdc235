"""Series that are not planned themselves, but without which a plan of others would be unsafe."""

import polars as pl

IS_CONTEXT = pl.col("metric").str.contains(
    r"^(down|exists:\w+|init_containers|oom_kills|pods|throttled"
    r"|(cpu_cores|memory):(request|limit|hpa_target))$"
)
