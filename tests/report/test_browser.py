"""The reports in a real browser."""

import json

import polars as pl
from playwright.sync_api import expect
from reports import (
    CALM,
    HOSTILE,
    fits_a_phone,
    fleet,
    hostile_plan,
    hostile_table,
    loads,
    small_plan,
)

import capcast
from capcast.report.text import printable

HOSTS = "#fleet tbody td:first-child"


def test_a_plan_is_searched_sorted_filtered_opened_and_saved(show):
    page = show(small_plan())
    expect(page.locator("h1")).to_have_text("full disk is at its limit now")
    expect(page.locator(HOSTS)).to_have_text(["full", "filling", "stopped", "calm"])

    page.fill("#fleet [type=search]", "DISK fill")
    expect(page.locator(HOSTS)).to_have_text(["filling"])
    page.fill("#fleet [type=search]", "")
    page.click("#fleet th button >> text=Host")
    expect(page.locator(HOSTS)).to_have_text(["calm", "filling", "full", "stopped"])
    page.click("#fleet th button >> text=Chance")
    expect(page.locator(HOSTS).first).to_have_text("calm")
    page.click("#fleet th button >> text=Chance")
    expect(page.locator(HOSTS).nth(2)).to_have_text("calm")
    expect(page.locator(HOSTS).last).to_have_text("stopped")
    page.click("[data-tag=spare]")
    expect(page.locator(HOSTS)).to_have_text(["calm"])

    page.click(HOSTS)
    expect(page.locator("dialog .remark")).to_have_text(small_plan()["calm", "disk"].reason)
    expect(page.locator("dialog .shapelayer path")).to_have_count(1)
    expect(page.locator("dialog .chart + .key li")).to_contain_text(
        ["History", "90%", "Limit", "More", "No data"]
    )
    page.keyboard.press("Escape")
    page.click("#actions >> text=filling:")
    expect(page.locator("dialog .chart + .key li").last).to_have_text("Runs out")
    page.click("dialog .close")

    with page.expect_download() as saved:
        page.click("#download")
    numbers = json.loads(saved.value.path().read_text())
    assert len(numbers["series"]) == len(numbers["drawn"]) == 4
    assert fits_a_phone(page)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 21, 27)")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_hostile_names_are_text_in_the_table_and_the_chart(show):
    page = show(hostile_plan(), previous=small_plan())
    assert sorted(page.locator(HOSTS).all_text_contents()) == sorted(map(printable, HOSTILE))
    page.fill("#fleet [type=search]", "<script> cmd")
    page.click(HOSTS)
    expect(page.locator("dialog h2")).to_have_text(f"=cmd() {HOSTILE[1]}")
    expect(page.locator("dialog .main-svg").first).to_be_visible()


def test_a_slider_gives_the_models_own_answer(show):
    users, io, paging = HOSTILE[1], "io", HOSTILE[-1]
    response = capcast.whatif(
        loads((users, io), paging), paging, rises_with=[users, io], method="regression"
    )
    page = show(response.at({users: 50, io: 50}))
    median, slider = page.locator("[data-layer=median]"), page.locator("[type=range]").first
    expect(median).to_have_text("100")
    expect(page.locator(".answer .status")).to_be_hidden()
    expect(page.locator(".xtitle").first).to_have_text(users)
    curve = "document.querySelectorAll('.chart')[1].data?.find(t => t.meta == 'median').y[0]"

    slider.press("End")
    expect(page.locator(".answer .status")).to_be_visible()
    far = float(page.locator(".stop").first.text_content())
    expect(median).to_have_text(f"{response.at({users: far, io: 50}).median:.0f}")
    page.wait_for_function(f"() => {curve} > {far}")
    page.click("[type=reset]")
    expect(median).to_have_text("100")
    assert fits_a_phone(page)


def test_a_placement_draws_every_host_for_print(show):
    table = (
        hostile_table()
        .filter(pl.col("host").is_in(HOSTILE[:2]))
        .with_columns(metric=pl.lit("memory"))
    )
    hosts = pl.DataFrame({"host": HOSTILE[-2:], "memory": "150GiB"})
    placement = capcast.place(
        table, hosts=hosts, horizon="1d", current=dict.fromkeys(HOSTILE[:2], HOSTILE[-1])
    )
    page = show(placement)
    expect(page.locator("#moves tbody tr")).to_have_count(1)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".chart:has(.main-svg)")).to_have_count(3)
    expect(page.locator(".key li", has_text=HOSTILE[1])).to_have_count(2)
    assert fits_a_phone(page)


def test_a_backtest_is_filtered_by_model(show):
    page = show(
        capcast.backtest(fleet(a=CALM, b=2 * CALM), horizon="2d", models="linear", origins=2)
    )
    expect(page.locator(".chart .bars .point")).to_have_count(2)
    expect(page.locator("#track-record")).to_contain_text("KRR's rule")
    expect(page.locator(".halves")).to_contain_text("The baseline is seasonal-naive")
    page.click("[data-tag=linear]")
    expect(page.locator(HOSTS)).to_have_text(["a", "b"])
    assert fits_a_phone(page)
