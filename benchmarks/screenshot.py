"""Take docs/report.png: the first screen of the example fleet's report, on the day of its plan."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from report import QUIET

import capcast

ROOT = Path(__file__).parents[1]

if __name__ == "__main__":
    plan = capcast.plan(ROOT / "examples/fleet.csv")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in QUIET]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1280, "height": 2000})
        page.clock.set_fixed_time(plan.start)
        page.goto(capcast.save(plan, Path(folder) / "plan.html").as_uri())
        charts = page.locator("#evidence .chart")
        charts.nth(1).locator(".main-svg").first.wait_for()
        box = charts.first.bounding_box()
        clip = {"x": 0, "y": 0, "width": 1280, "height": box["y"] + box["height"] + 8}
        page.screenshot(path=ROOT / "docs/report.png", clip=clip)
