"""Tables as capacity spreadsheets and inventory scripts have them."""

import io
from datetime import date, datetime

import pytest
import xlsxwriter

import capcast
from capcast import CapcastError


def workbook(number_format, cells):
    with xlsxwriter.Workbook(saved := io.BytesIO()) as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": number_format})
        sheet.write_row(0, 0, ["date", "users", "disk"])
        for row, cell in enumerate(cells, 1):
            sheet.write_row(row, 0, [f"2026-03-{row:02}", 0.5])
            sheet.write(row, 2, cell, style, *[0.25] * str(cell).startswith("="))
    return saved.getvalue()


def values(history, metric):
    return history.to_frame().filter(metric=metric)["value"].to_list()


def planned(history):
    return history.series.filter("planned").select("metric", "unit", "capacity").rows()


@pytest.mark.parametrize("number_format", [9, 10, "0.0%", "0.0\\ %", "[Red]0%;-0%"])
def test_a_cell_is_the_percentage_that_it_shows(read, number_format):
    history = read(workbook(number_format, [0.07, None, 1, "n/a", 4.5e-07, "=1/4"]))
    assert values(history, "disk") == [7, 100, 4.5e-05, 25]
    assert values(history, "users") == [0.5] * 6
    assert planned(history) == [("disk", "%", None), ("users", None, None)]


@pytest.mark.parametrize("number_format", ['0"%"', "0\\%", "0.00"])
def test_a_printed_percent_sign_does_not_scale(read, number_format):
    assert values(read(workbook(number_format, [45, 46])), "disk") == [45, 46]


@pytest.mark.parametrize(
    ("spelling", "days"),
    [
        ("%b-%y", [date(2025, 11, 1), date(2025, 12, 1), date(2026, 1, 1)]),
        ("%B '%y", [date(2025, 11, 1), date(2025, 12, 1), date(2026, 1, 1)]),
        ("%G-W%V", [date(2025, 12, 22), date(2025, 12, 29), date(2026, 1, 5)]),
    ],
)
def test_months_and_weeks_start_on_their_first_day(read, spelling, days):
    history = read("period,used / " + " / ".join(f"{day:{spelling}},5" for day in days))
    assert [*map(datetime.date, history.to_frame()["time"])] == days


def test_days_without_a_year_are_not_months(read):
    with pytest.raises(CapcastError, match="no column of dates"):
        read("date,used / Jan-30,5 / Jan-31,6 / Feb-01,7")


def test_use_is_the_size_of_its_time_less_what_is_free(read):
    history = read(
        "date,drive,FreeSpace (GB),Size (TB) / 2026-03-01,C,24,1 / 2026-03-02,C,1040,2"
        " / 2026-03-03,C,1030,"
    )
    assert planned(history) == [("UsedSpace:C", "GiB", 2048)]
    assert values(history, "UsedSpace:C") == [1000, 1008, 1018]


@pytest.mark.parametrize(
    ("header", "cells", "expected", "used"),
    [
        ("cpu_idle_pct", "30", ("cpu_used_pct", "%", None), 70),
        ("free,capacity", "30,50", ("used", None, 50), 20),
        ("MemFree,MemAvailable,MemTotal", "1,6,8", ("MemUsed", None, 8), 2),
        ("mem_used,mem_free,mem_total", "3,1,8", ("mem_used", None, 8), 3),
        ("cpu %,idle %", "30,60", ("cpu", "%", None), 30),
    ],
)
def test_what_is_left_tells_the_use_where_nothing_else_does(read, header, cells, expected, used):
    history = read(f"time,{header} / 2026-03-01T10:00+01:00,{cells}")
    assert planned(history) == [expected]
    assert values(history, expected[0]) == [used]
    assert history.times.min() == history.times.max()


def test_a_limit_on_what_is_left_gives_no_verdict(read):
    history = read("date,free_gb / " + " / ".join(f"2026-03-{d:02},50" for d in range(1, 20)))
    series = capcast.plan(history, limit="free_gb=10", horizon="7d").series[0]
    assert (series.status, "what is left" in series.reason) == ("unknown", True)


def test_an_abbreviated_zone_is_not_sent_to_another_continent(read):
    with pytest.raises(CapcastError, match=r"choose from .*Europe/"):
        read("time,used / 2026-03-01,5", timezone="CEST")


def test_a_monthly_series_is_said_to_grow(read):
    months = (f"{2024 + n // 12}-{n % 12 + 1:02},{400 + 30 * n}" for n in range(30))
    history = read("month,used / " + " / ".join(months))
    assert "growing 6.9 a week" in capcast.plan(history, model="linear").series[0].reason


@pytest.mark.parametrize(("level", "doubted"), [(0.45, True), (45, False), (0, False)])
def test_fractions_under_a_percent_heading_are_doubted(read, level, doubted):
    history = read("date,cpu % / " + " / ".join(f"2026-03-{d:02},{level}" for d in range(1, 20)))
    assert ("fractions" in "".join(capcast.plan(history, horizon="7d").notes)) == doubted


def test_a_response_may_come_in_several_multiples(save):
    rows = (f"{n},{n * 50} ms" if n < 20 else f"{n},{n / 20} s" for n in range(1, 40))
    table = save("users,latency / " + " / ".join(rows))
    seen = capcast.whatif(table, "latency", rises_with="users", method="regression").observations
    assert (seen.unit, *sorted(seen.values)) == pytest.approx(
        ("s", *(n / 20 for n in range(1, 40)))
    )


@pytest.mark.parametrize("heading", ["CPU %", "cpu_pct", "CPU Usage (%)", "%CPU", "cpu_util"])
def test_a_share_of_the_processors_is_placed_under_any_heading(read, save, heading):
    days = (f"2026-03-{day:02},{host},50" for day in range(1, 20) for host in "ab")
    placement = capcast.place(
        read(f"date,host,{heading} / " + " / ".join(days)),
        hosts=save("host,count,cores / h,2,7", "hosts.csv"),
        workloads=save("workload,vcpus / a,8 / b,8", "workloads.csv"),
    )
    assert sorted(placement.assignment.values()) == ["h-1", "h-2"]


@pytest.mark.parametrize(
    "text",
    [
        "host,date,used / a,2026-03-01,1 / ,2026-03-02,2 / ,, / b,2026-03-01,3 / ,2026-03-02,4",
        "date,host,used / 2026-03-01,a,1 / ,b,3 / 2026-03-02,a,2 / ,b,4",
    ],
)
def test_a_merged_cell_holds_for_the_rows_below(read, text):
    history = read(text)
    assert history.to_frame()["host", "value"].rows() == [("a", 1), ("a", 2), ("b", 3), ("b", 4)]
    assert not history.notes
