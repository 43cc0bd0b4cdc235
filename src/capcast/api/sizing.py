"""Set a spec's limits, and whatever else in it names series, against the history that was read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import polars as pl

from capcast.core.errors import located
from capcast.core.history import KEY
from capcast.core.selectors import Selector
from capcast.runtime.fleet import Fleet
from capcast.settings.sizing import SeriesRule, SizingSpec
lazy from capcast.sources.inputs.limits import Limits


@dataclass(frozen=True, eq=False)
class NameCheck[S: SizingSpec]:
    """A setting that names no series is an error, unless the file was meant for other series."""

    spec: S
    fleet: Fleet
    notes: list[str] = field(default_factory=list)
    clusters: pl.DataFrame | None = None  # each host's, where a cluster may be named for it

    def usable[E, T](
        self,
        entries: Iterable[E],
        selectors: Callable[[T], Iterable[Selector]],
        parse: Callable[[E], T] = lambda entry: entry,  # type: ignore[assignment,return-value]
    ) -> tuple[T, ...]:
        names, from_file, kept = self._names(), self.spec.from_file, []
        for entry in entries:
            is_from_file = entry in from_file.entries
            with located(self.spec.config if is_from_file else None):
                parsed = parse(entry)
                errors = (series.missing_from(names) for series in selectors(parsed))
                if not (error := next(filter(None, errors), None)):
                    kept.append(parsed)
                elif not (is_from_file and from_file.lenient):
                    raise error
                elif (note := f"{self.spec.config}: {error} (passed over)") not in self.notes:
                    self.notes.append(note)
        return tuple(kept)

    def with_limits(self) -> S:
        """The spec with its usable rules, and with its table of limits read."""
        rules: tuple[SeriesRule, ...] = self.usable(self.spec.rules, lambda rule: [rule.series])
        if self.spec.limits is None:
            return replace(self.spec, rules=rules)
        table = Limits.read(self.spec.limits)
        self.notes.extend(table.notes(self._names()))
        return replace(self.spec, rules=(*table.rules, *rules), limits=table.exact)

    def _names(self) -> pl.DataFrame:
        """Every host and metric that an option may name, with the pools' or the clusters'."""
        series, label = self.fleet.series, self.spec.pool_by
        names = [series.select(KEY)]
        if label is not None and label in self.fleet.labels:
            names.append(series.select(pl.col(label).alias("host"), "metric").drop_nulls())
        if self.clusters is not None:
            housed = names[0].join(self.clusters, "host", maintain_order="left")
            names.append(housed.select(pl.col("cluster").alias("host"), "metric"))
        return pl.concat(names)
