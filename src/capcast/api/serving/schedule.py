"""Run a round at every interval, and sooner after one that failed."""

import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import NoReturn

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector

from capcast.api.serving.state import ServeState
from capcast.core.time.durations import SECOND, parse_duration
from capcast.settings.serve import ServeSpec

FIRST_RETRY = 30  # seconds, doubling up to the interval
_LONGEST_ROUND = 6 * 3600  # seconds; the first may fetch months


class Scheduler:
    def __init__(self, spec: ServeSpec, report: Callable[[str], None]) -> None:
        self.state, self.registry = ServeState(Path(spec.store)), CollectorRegistry()
        self.problem = ""  # of the last round
        self._spec, self._report = spec, report
        self._making_page = Lock()
        self._page_failed_for: float | None = None
        self._interval = parse_duration(spec.every) / SECOND
        self._rounds = Counter("capcast_rounds", "Rounds.", ["result"], registry=self.registry)
        self._took = self._gauge("round_duration_seconds", "How long the last round took.")
        self._gauge("round_interval_seconds", "The time between plans.").set(self._interval)
        failed = self._gauge("round_failed", "1 if a source was down or the last plan failed.")
        failed.set_function(lambda: bool(self.problem))
        age = self._gauge("plan_age_seconds", "Since the plan was made; NaN before the first.")
        age.set_function(lambda: float("nan") if self.age is None else self.age)
        for result in ("ok", "failed"):
            self._rounds.labels(result)
        ProcessCollector(registry=self.registry)

    @property
    def age(self) -> float | None:
        planned_at = self.state.planned_at
        return None if planned_at is None else max(time.time() - planned_at, 0)

    def run(self) -> NoReturn:
        retry: float = FIRST_RETRY
        while True:
            began = time.monotonic()
            self.run_round()
            took = time.monotonic() - began
            time.sleep(
                min(retry, self._interval) if self.problem else max(self._interval - took, 1)
            )
            retry = min(2 * retry, self._interval) if self.problem else FIRST_RETRY

    def run_round(self) -> None:
        with self._took.time():
            self.problem = self._problem_of("round")
        self._rounds.labels("failed" if self.problem else "ok").inc()
        self._report(f"{self.problem}; will try again" if self.problem else "Planned.")

    def update_page(self) -> None:
        """At most once for each plan, however many ask. If it fails, the older page stays."""
        with self._making_page:
            if self.state.page_is_current or self._page_failed_for == self.state.planned_at:
                return
            if problem := self._problem_of("page"):
                self._page_failed_for = self.state.planned_at
                self._report(f"The report was not updated: {problem}")

    def _problem_of(self, job: str) -> str:
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", "capcast.api.serving.round", job],
                input=pickle.dumps(self._spec),
                stdout=subprocess.PIPE,
                timeout=_LONGEST_ROUND,
                start_new_session=True,  # Ctrl-C is for this process, which then ends that one
            )
        except subprocess.TimeoutExpired:
            return f"the {job} was stopped after {_LONGEST_ROUND // 3600} hours"
        except OSError as error:
            return f"the {job} could not start: {error.strerror}"
        if done.returncode < 0:
            return f"the {job} was killed by signal {-done.returncode}, perhaps for memory"
        return f"the {job} crashed" if done.returncode else done.stdout.decode(errors="replace")

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(f"capcast_{name}", meaning, registry=self.registry)
