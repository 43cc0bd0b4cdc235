"""Many range queries, a few at a time, each cut down to what the server will take."""

from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool

from capcast.core.errors import CapcastError
from capcast.core.time.clock import to_datetime
from capcast.settings.reading import ReadOptions
from capcast.sources.prometheus.access import Access
from capcast.sources.prometheus.address import Address
from capcast.sources.prometheus.client import Client, QueryTooLarge
from capcast.sources.prometheus.matrix import TimeSeries, joined

MOST_POINTS = 10_000  # Prometheus refuses more than 11,000 for a series
AT_ONCE = 4  # of the 20 queries that it runs at a time, which its alerts and dashboards share
_MOST_WARNINGS = 10


class Server:
    def __init__(self, url: str, options: ReadOptions) -> None:
        address = Address.of(url)
        self._client = Client(address, Access.of(address, options))
        self.name, self.close, self._progress = address.base, self._client.close, options.progress
        self.warnings: set[str] = set()
        self._sizes: dict[str, int] = {}  # how many steps at once, for subjects that were refused
        self._done = 0

    def fetch(self, query: str, steps: range, subject: str) -> list[TimeSeries]:
        """A series for each set of labels. `subject` names the query in messages."""
        series: list[TimeSeries] = []
        while steps:
            chunk = steps[: self._sizes.get(subject, MOST_POINTS)]
            try:
                reply = self._client.query_range(query, chunk, subject)
            except QueryTooLarge as error:
                if len(chunk) == 1:
                    raise CapcastError(
                        f"{error}, even for the one step at {show_time(chunk[0])}; ask for "
                        "fewer series, or raise the server's limit"
                    ) from None
                self._sizes[subject] = len(chunk) // 2
                continue
            series += reply.series
            self.warnings.update(reply.warnings)
            steps = steps[len(chunk) :]
        return joined(series)

    def each[Job, Result](
        self, work: Callable[[Job], list[Result]], jobs: Sequence[Job]
    ) -> list[Result]:
        """The results of all jobs, in order. The first failure ends them all."""
        results: list[Result] = []
        total = self._done + len(jobs)
        # Unlike an executor's, this pool's threads do not hold up an interrupted program.
        with ThreadPool(AT_ONCE) as pool:
            for found in pool.imap(work, jobs):
                results += found
                self._done += 1
                if self._progress:
                    self._progress(self._done, total)
        return results

    def some_warnings(self) -> list[str]:
        warnings = sorted(self.warnings)
        if (more := len(warnings) - _MOST_WARNINGS) > 0:
            warnings[_MOST_WARNINGS:] = [f"and {more:,} more"]
        return warnings


def show_time(instant: int, zone: str = "UTC") -> str:
    return f"{to_datetime(instant, zone):%Y-%m-%d %H:%M %Z}"
