"""The pages of placements and what-ifs, in a real browser."""

import itertools
import re
from functools import cache

import bursty
import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from reports import blocks, fits_a_phone

import capcast
from capcast.api.reporting import whatif_report
from capcast.report.html import write_page

DRIVERS = {"users": (50, 100, 300, 1000), "size": (50, 1024), "delay": (0, 30, 500), "tls": (0, 1)}


def test_a_placement_names_everything_on_screen_and_on_paper(show, printed):
    placement = bursty.placement()
    page = show(placement)
    steps = [str(n + 1) for n in range(len(placement.moves))]
    expect(page.locator("#moves td.rank")).to_have_text(steps)
    assert max(len(host.workloads) for host in placement.hosts) > 30

    workload, refuge = next(iter(placement.survival.refuges.items()))
    page.fill("#workloads [type=search]", workload)
    expect(page.locator("#workloads tbody td:last-child").first).to_have_text(refuge)
    page.fill("#workloads [type=search]", "")

    sheets = printed(page)
    for sheet in sheets:  # a host's heading is never left behind by its charts
        assert "time overloaded:" not in sheet.rpartition("Limit")[2]
    paper = "".join(sheets)
    hosts = paper[paper.index("Hosts, after") : paper.index("Where each workload")]
    assert set(placement.assignment) <= set(re.findall(r"[\w-]+", re.sub(r"-\s+", "-", hosts)))
    assert re.search(r"disk_written.*Overloaded|network_received.*Overloaded", hosts)
    assert fits_a_phone(page)


def test_a_stack_is_near_the_real_load_and_lower_after_the_moves(show, written):
    page = show(bursty.placement())
    charts = page.locator("section", has=page.locator("h2", has_text="esx-1")).locator(".chart")
    packed = blocks(written(bursty.placement()))

    def layers(side):
        figure = packed[f"figure-{charts.nth(side).get_attribute('data-figure')}"]
        return np.array([trace["y"] for trace in figure["data"] if "stackgroup" in trace])

    use = bursty.table().filter(pl.col("host") < bursty.name(12), metric="cpu_mhz")
    real_ghz = use.group_by("time").agg(pl.sum("value"))["value"].mean() / 1000
    assert layers(0).mean(1).min() > 0.5
    assert 0.7 * real_ghz < layers(0).sum(0).mean() < 1.6 * real_ghz
    assert layers(1).sum(0).mean() < 0.7 * layers(0).sum(0).mean()


@cache
def load_test():
    points = np.array(list(itertools.product(*DRIVERS.values())) * 3, float)
    latency = 20 + points @ [0.5, 0.05, 1, 30] * np.random.default_rng(0).lognormal(0, 0.05, 144)
    table = pl.DataFrame(np.c_[points, latency], schema=[*DRIVERS, "wait"], orient="row")
    return capcast.whatif(table, "wait", rises_with=list(DRIVERS), method="regression")


def test_sliders_stop_at_what_was_tested_and_everything_follows_them(show, tmp_path):
    page = show(load_test().at(users=100, size=50, delay=0, tls=0))
    users, stops = page.get_by_label("users"), []
    users.press("Home")
    for _ in range(int(users.get_attribute("max")) + 1):
        page.evaluate("new Promise(requestAnimationFrame)")
        stops.append(float(page.locator(".stop").first.text_content().replace(",", "")))
        users.press("ArrowRight")
    assert set(DRIVERS["users"]) <= set(stops)
    expect(page.get_by_label("tls")).to_have_attribute("max", "1")
    answer = f"{load_test().at(users=stops[-1], size=50, delay=0, tls=0).median:,.0f}"

    def describes_the_last_stop():
        expect(page.locator("[data-layer=median]")).to_have_text(answer)
        expect(page.locator(".explorer .notice")).to_contain_text("extrapolated")
        expect(page.locator("[data-bound=upper] .none")).to_be_visible()
        expect(page.locator("[data-bound=lower] td.number").first).to_have_text("1,000")

    describes_the_last_stop()
    (tmp_path / "elsewhere.html").write_text("<p>Elsewhere")
    page.goto((tmp_path / "elsewhere.html").as_uri())
    page.go_back()
    describes_the_last_stop()
    page.click("[type=reset]")
    expect(page.locator(".explorer .notice")).to_be_hidden()
    expect(page.locator("[data-bound=lower] td.number").first).to_have_text("100")


def test_a_limit_is_the_headline_whether_or_not_it_can_be_met(browser, tmp_path):
    page, response = browser.new_page(), load_test()
    for under, headline, lead in (
        (700, r"wait stays under 700 up to users \d", "recent peak of users.*Held fixed: size 50"),
        (10, "wait cannot be kept under 10", "Held fixed: size 50"),
    ):
        found = response.headroom("users", under=under, at={"size": 50, "delay": 30, "tls": 0})
        write_page(whatif_report(response, found, 0.9), tmp_path / "w.html")
        page.goto((tmp_path / "w.html").as_uri())
        expect(page.locator("h1")).to_contain_text(re.compile(headline))
        expect(page.locator(".lead")).to_contain_text(re.compile(lead, re.S))
    page.close()


def test_clusters_and_the_budget_are_drawn_and_their_hosts_are_an_action(show):
    vms = bursty.table().filter(pl.col("host") < bursty.name(8))
    hosts = pl.DataFrame({"host": ["a", "b"], "cluster": "prod", "cpu_mhz": 20_000, "cost": 9_000})
    plan = capcast.plan(vms, hosts=hosts, horizon="60d", metric="cpu_mhz", currency="EUR")
    (cluster,), page = plan.clusters, show(plan)
    expect(page.locator("h1")).to_contain_text(f"Cluster prod needs {cluster.to_add} more host")
    action = page.locator("#actions tbody tr", has_text="prod: add")
    expect(action).to_contain_text(f"{9_000 * cluster.to_add:,} EUR")
    for section, heights in (
        ("clusters", [month.needed for month in cluster.months]),
        ("budget", [quarter.at_risk for quarter in plan.budget]),
    ):
        page.click(f"nav [href='#{section}']")
        page.wait_for_selector(f"#{section} .bars", state="attached")
        assert page.eval_on_selector(f"#{section} .chart", "c => c.data[1].y") == heights
    assert fits_a_phone(page)
    expect(page.locator("#clusters thead")).to_be_visible()  # a narrow table stays a table


def test_a_commitment_is_drawn_against_the_quiet_hours(show):
    use = bursty.table().filter(pl.col("host") < bursty.name(30), metric="cpu_mhz")
    plan = capcast.commit(use, discount=0.4, term="30d", total=True)
    page = show(plan)
    expect(page.locator("h1")).to_contain_text("Commit to ")
    page.wait_for_selector("#use .main-svg")
    low, _, mean, _, level = page.eval_on_selector("#use .chart", "c => c.data.map(t => t.y)")
    assert min(low) < level[0] == pytest.approx(plan.series[0].commit / 1000, 0.01)
    assert np.mean(mean) == pytest.approx(30 * use["value"].mean() / 1000, 0.02)
