"""A shared browser, and each page written once."""

import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

import capcast

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """The path of a result's page."""
    folder, paths = tmp_path_factory.mktemp("pages"), {}

    def write(result, **options):
        if id(result) not in paths:
            path = capcast.save(result, folder / f"{len(paths)}.html", **options)
            paths[id(result)] = path, result  # kept, so that its id stays its own
        return paths[id(result)][0]

    return write


@pytest.fixture
def show(browser, written):
    """Open a result's report. Any console error, request or script from a name fails the test."""
    page, faults = browser.new_page(), []
    page.on("console", lambda said: said.type in ("error", "warning") and faults.append(said.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda to: to.url.startswith(("file:", "blob:")) or faults.append(to.url))

    def opened(result, today=None, **options):
        if today:
            page.clock.set_fixed_time(today)
        page.goto(written(result, **options).as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield opened
    assert page.evaluate("window.pwned") is None
    assert page.locator("img, svg a, script[src]").count() == 0
    page.close()
    assert faults == []


@pytest.fixture
def printed(program):
    """The text of each sheet of a page, on A4."""

    def sheets(page):
        command = [program("pdftotext"), "-layout", "-", "-"]
        done = subprocess.run(command, input=page.pdf(format="A4"), capture_output=True, check=True)
        return done.stdout.decode().split("\f")[:-1]

    return sheets
