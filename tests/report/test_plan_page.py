"""The plan's page, in a real browser and on a bursty fleet."""

import json
import re
import subprocess
from datetime import datetime, time, timedelta

import bursty
import pytest
from playwright.sync_api import expect
from reports import blocks, fits_a_phone
from websockets.sync.client import connect

import capcast
from capcast.report.words import PlanWords

STORE = ("store", "disk:/data")


@pytest.fixture
def open_plan(show):
    return lambda today=bursty.NOW: show(bursty.plan(), today, previous=bursty.earlier_plan())


@pytest.fixture
def path(written):
    return written(bursty.plan(), previous=bursty.earlier_plan())


def drawn(page, host, metric):
    """The traces of a series' opened chart by name, and the range of its axis."""
    page.fill("#fleet [type=search]", f"{host} {metric}")
    page.click("#fleet tbody tr")
    page.wait_for_selector("dialog .main-svg")
    traces, reach = page.eval_on_selector("dialog .chart", "c => [c.data, c.layout.yaxis.range]")
    page.keyboard.press("Escape")
    page.wait_for_function("() => !history.state")
    return {trace["name"]: trace for trace in traces}, reach


def test_it_leads_with_the_same_ten_actions_as_the_ticket_and_tells_of_the_last_plan(
    open_plan, tmp_path
):
    page, plan = open_plan(), bursty.plan()
    ticket = capcast.save(plan, tmp_path / "p.md").read_text()
    ranked = re.findall(r"^\| \d+\. (\S+) \|", ticket, re.M)[:10]
    expect(page.locator("#actions tbody .series b")).to_have_text([f"{n}:" for n in ranked])
    expect(page.locator(".tile").first).to_contain_text(f"of {bursty.VMS + 1} VMs")
    assert not re.search("mem_mb|cpu_mhz", page.inner_text("header") + page.inner_text("#actions"))

    expect(page.locator("#review .told").first).to_contain_text(bursty.name(bursty.VMS - 1))
    traces, _ = drawn(page, bursty.name(bursty.VMS - 1), "mem_mb")
    assert traces["90% range from the last plan's date"]["x"][0].startswith(
        str(bursty.MONTH_AGO.date())
    )

    # The disk's dates moved by two weeks, and the VMs' only with the window.
    assert bursty.earlier_plan()[STORE].run_out.likely is None
    later = page.locator("#moved tbody tr", has=page.locator(".status", has_text="later"))
    expect(page.locator("#moved tbody tr", has_text="store")).not_to_contain_text(["sooner"])
    assert len([row for row in later.all_text_contents() if "days later" in row]) <= 3

    expect(page.locator("#track-record")).to_contain_text("peak plus 20%")
    expect(page.locator("#track-record")).to_contain_text("memory, by capcast")


def test_orders_have_their_dates_a_total_and_a_mark_once_they_are_late(open_plan):
    plan, say = bursty.plan(), PlanWords(bursty.plan())
    page = open_plan()
    own = set(plan.scenarios["Archive"].orders) - set(plan.orders)
    assert own
    for order in own:
        listed = page.locator(".scenario-orders", has_text="Archive")
        expect(listed).to_contain_text(say.day(order.order_by))
    expect(page.locator(".tile").nth(1)).to_contain_text(re.compile(r"Cost of (all )?\d+ order"))
    expect(page.locator(".tile").nth(1)).to_contain_text("currency")
    expect(page.locator("[data-ended]")).to_be_hidden()
    expect(page.locator("#orders .status")).to_have_count(0)

    page = open_plan(datetime.combine(plan.orders[0].order_by + timedelta(days=2), time()))
    expect(page.locator("#orders tbody tr .status").first).to_have_text("late")
    expect(page.locator("[data-ended]")).to_contain_text("marked late")


def test_a_chart_shows_its_size_and_a_scenario_keeps_its_colour(open_plan, path):
    page = open_plan()
    traces, _ = drawn(page, bursty.name(0), "cpu_mhz")
    needed = traces["Needed for 99% of the time"]["y"]
    assert min(needed) == max(needed) >= max(traces["Forecast, daily high"]["y"])

    page.click("#actions .series")
    first = bursty.plan().actions.first(1)[0].series[0]
    expect(page.locator("dialog .why p")).to_contain_text(re.compile(r" = .* recent peak"))
    widths = page.eval_on_selector_all("dialog .parts i", "all => all.map(i => i.offsetWidth)")
    assert widths[0] / sum(widths) == pytest.approx(first.parts.recent_peak / first.size, abs=0.01)
    page.go_back()

    figures = [each for name, each in blocks(path).items() if re.fullmatch(r"figure-\d+", name)]
    for figure in figures:
        sizes = [t["y"] for t in figure["data"] if t["name"].startswith(("Needed", "Limit at"))]
        assert max(map(max, sizes), default=0) <= figure["layout"]["yaxis"]["range"][1]

    archive = drawn(page, *STORE)[0]["Archive"]["line"]["color"]
    assert archive != drawn(page, bursty.name(bursty.VMS - 2), "cpu")[0]["Busier"]["line"]["color"]
    swatch = page.locator(".sides h3", has_text="Archive").locator(".swatch")
    assert archive in swatch.get_attribute("style")


def test_print_has_every_alarm_whole_under_headings_and_charts(open_plan, printed):
    page = open_plan()
    sheets, alarms = printed(page), bursty.plan().at_risk
    assert len(alarms) > 25
    listed = [sheet for sheet in sheets if re.search(r"cpu_mhz +at ", sheet)]
    assert all(re.search(r"Host +Metric +Status", sheet) for sheet in listed)
    for series in alarms:
        assert re.search(rf"{series.host} +{series.metric}", "".join(listed))
    expect(page.locator("#evidence .chart:has(.main-svg)")).to_have_count(10)
    assert "Limit at the advised size" in "".join(sheets)


def test_labels_keys_and_a_phone(open_plan):
    page = open_plan()
    page.select_option("#every-action .grouping", "owner")
    expect(page.locator("#every-action .group")).to_have_count(3)
    page.click("#every-action .group >> text=owner: billing")
    billing = [bursty.name(vm) for vm in range(2, bursty.VMS, 3)]
    expect(page.locator("#every-action .group")).to_have_count(1)
    assert sorted(page.locator("#every-action td.name").all_text_contents()) == billing

    page.locator("#review summary").first.press("Enter")
    page.wait_for_function("() => document.activeElement.matches('.folded')")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('tr').matches('.folded')")
    page.press("#fleet .more", "Enter")
    assert page.evaluate("document.activeElement.sectionRowIndex") == 25

    assert fits_a_phone(page)
    page.click("nav >> text=Actions")
    expect(page.locator("#actions h2")).to_be_in_viewport()
    page.click("#actions .series")
    expect(page.locator("dialog")).to_be_visible()
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator("nav")).to_be_in_viewport()


OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,",
}
OPEN_A_CHART = """(async () => {
  const until = async (selector) => {
    while (!document.querySelector(selector)) await new Promise((go) => setTimeout(go, 50));
    return document.querySelector(selector);
  };
  await until("body[data-ready]");
  (await until("#fleet tbody tr")).click();
  await until("dialog .scatterlayer path");
  return document.querySelector("dialog h2").textContent;
})()"""


def test_firefox_lists_the_series_and_draws_a_chart(program, path, tmp_path):
    """Through WebDriver BiDi, which a stock Firefox speaks."""
    lines = (f"user_pref({json.dumps(key)}, {json.dumps(on)});" for key, on in OFFLINE.items())
    (tmp_path / "user.js").write_text("\n".join(lines))
    words = ["--headless", "--no-remote", "--profile", tmp_path, "--remote-debugging-port", "0"]
    firefox = subprocess.Popen([program("firefox-esr"), *words], stderr=subprocess.PIPE, text=True)
    try:
        address = next(line.split()[-1] for line in firefox.stderr if "ws://" in line)
        with connect(f"{address}/session", proxy=None) as socket:

            def ask(method, **params):
                socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                return json.loads(socket.recv(timeout=120))["result"]

            ask("session.new", capabilities={})
            tab = ask("browsingContext.getTree")["contexts"][0]["context"]
            ask("browsingContext.navigate", context=tab, url=path.as_uri(), wait="complete")
            target = {"context": tab}
            done = ask("script.evaluate", expression=OPEN_A_CHART, target=target, awaitPromise=True)
    finally:
        firefox.terminate()
        firefox.wait()
    first = bursty.plan().series[0]
    assert done["result"]["value"] == f"{first.host} {'CPU' if 'cpu' in first.metric else 'memory'}"
