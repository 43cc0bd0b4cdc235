"""The report of 10,000 noisy series, many of them at risk: its size, and how soon it answers."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

import capcast
from capcast.core.history import History
from capcast.core.time.durations import HOUR

SERIES, HOURS = 10_000, 28 * 24
QUIET = ["background-networking", "component-update", "sync", "quic"]
ACTIONS = {
    "search": "box.value = 'vm-12'; box.oninput()",
    "clear the search": "box.value = ''; box.oninput()",
    "sort by name": "document.querySelector('#fleet th button').click()",
    "group by owner": "const menu = document.querySelector('#fleet .grouping');"
    "menu.value = 'owner'; menu.onchange()",
    "filter": "document.querySelector('#fleet [data-tag=at_risk]').click()",
}
TIMED = """async () => {{
    const [box, start] = [document.querySelector('#fleet [type=search]'), performance.now()];
    {};
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}}"""


def fleet() -> History:
    rng, hour = np.random.default_rng(0), np.arange(HOURS)
    rhythm = 1.5 + np.sin(2 * np.pi * (hour / 24 + rng.random((SERIES, 1))))
    values = (
        rng.uniform(6, 24, (SERIES, 1))
        * (1 + hour / HOURS / 4)
        * rhythm
        * rng.lognormal(0, 0.1, (SERIES, HOURS))
    )
    series = pl.DataFrame({"host": [f"vm-{i}" for i in range(SERIES)], "metric": "memory"})
    series = series.with_columns(unit=pl.lit("GiB"), capacity=64.0)
    series = series.with_columns(owner="team-" + (pl.row_index() % 40).cast(pl.String))
    times = np.tile((500_000 + hour) * HOUR, SERIES)
    return History.from_runs(series, np.full(SERIES, HOURS), times, values.ravel())


def drive(path: Path) -> None:
    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in QUIET]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        drawn = page.evaluate("performance.now()")
        painted = page.evaluate("performance.getEntriesByType('paint').at(-1).startTime")
        print(f"first screen: {painted:.0f} ms; the tables ready: {drawn:.0f} ms")
        for name, action in ACTIONS.items():
            print(f"{name}: {page.evaluate(TIMED.format(action)):.0f} ms")


if __name__ == "__main__":
    plan = capcast.plan(fleet())
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        report = capcast.save(plan, Path(folder) / "plan.html")
        seconds = time.process_time() - start
        print(f"{plan}: {report.stat().st_size / 1e6:.1f} MB, written in {seconds:.1f} s of CPU")
        drive(report)
