import json
from dataclasses import replace
from datetime import timedelta

import bursty
import polars as pl
import pytest
from fleets import NOW
from reports import CALM, FILLING, HOURS, NOISE, fleet, small_plan

import capcast
from capcast.report.export.files import to_json
from capcast.report.export.plan_json import document
from capcast.report.words import PlanWords


def earlier(tmp_path, host, encoding="utf-8", **changed):
    """Today's plan as a file, with one series as it is said to have been."""
    whole = json.loads(to_json(document(small_plan())))
    whole["series"] = [each | changed if each["host"] == host else each for each in whole["series"]]
    (tmp_path / "old.json").write_text(json.dumps(whole), encoding)
    return tmp_path / "old.json"


@pytest.mark.parametrize(
    ("host", "status", "kind"),
    [
        ("filling", "ok", "newly_at_risk"),
        ("filling", "unknown", "newly_at_risk"),
        ("filling", "over", "later"),
        ("full", "at_risk", "now_over"),
        ("calm", "at_risk", "resolved"),
        ("stopped", "at_risk", "lost"),
    ],
)
def test_a_change_of_status(host, status, kind, tmp_path):
    (change,) = capcast.changes(small_plan(), earlier(tmp_path, host, status=status)).having()
    assert (change.host, change.kind, change.status_before) == (host, kind, status)


def test_an_alarm_that_is_now_only_to_be_watched_says_so(tmp_path):
    (change,) = capcast.changes(small_plan(), earlier(tmp_path, "calm", status="at_risk")).having()
    said = PlanWords(small_plan()).change(replace(change, status="watch"))
    assert said == "was at risk, now to watch"


@pytest.mark.parametrize(("days", "said"), [(3, "3 days sooner"), (-1, "1 day later")])
def test_a_date_that_moved(days, said, tmp_path):
    then = small_plan()["filling", "disk"].run_out.likely + timedelta(days)
    file = earlier(tmp_path, "filling", "utf-16", run_out={"likely": then.isoformat()})
    (change,) = capcast.changes(small_plan(), file).having()
    assert (change.days, change.before) == (-days, then)
    assert PlanWords(small_plan()).change(change).endswith(said)


def test_a_date_past_the_old_horizon_was_not_foreseen_as_later_still():
    """Ten days on, the disk's dates are four days later, and the likely one has come into view."""
    slow = 40 + HOURS * 0.07 + NOISE
    before = fleet(a=slow).filter(pl.col("time") < NOW - timedelta(days=10))
    then = capcast.plan(before, horizon="17d")
    now = capcast.plan(fleet(a=slow - 6.7 * (HOURS > 18 * 24)), horizon="17d")
    assert then.series[0].run_out.likely is None
    assert now.series[0].run_out.likely
    (change,) = capcast.changes(now, then).having()
    assert (change.kind, change.date) == ("later", "early")


def test_a_date_that_only_moved_with_the_window_is_no_change():
    moved = capcast.changes(bursty.plan(), bursty.earlier_plan()).having("later", "sooner")
    assert len([each for each in moved if each.days and each.status_before == "at_risk"]) <= 3


def test_a_plan_has_not_changed_from_itself_in_any_zone(tmp_path):
    plan = capcast.plan(
        fleet(a=FILLING, b=CALM).with_columns(zone=pl.lit("Asia/Tokyo")), horizon="9d"
    )
    for previous in (plan, capcast.save(plan, tmp_path / "p.json")):
        changes = capcast.changes(plan, previous)
        assert (repr(changes), changes.notes, changes.since) == ("<Changes: none>", (), plan.start)


def test_what_left_the_plan_is_not_called_resolved(tmp_path):
    before = capcast.save(small_plan(), tmp_path / "p.json")
    changes = capcast.changes(capcast.plan(fleet(new=FILLING), horizon="9d", target=0.95), before)
    assert repr(changes) == "<Changes: 1 newly_at_risk, 2 lost>"
    assert "horizon of 10d, not 9d" in changes.notes[0]
    assert "target of 1.0, not 0.95" in changes.notes[1]
    assert "none of these series" in changes.notes[2]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "{}",
        '{"series": 3}',
        '{"series": [{"host": "a", "metric": "b", "status": "new"}]}',
        "[" * 10**5,
    ],
    ids=len,
)
def test_other_json_is_refused(text, tmp_path):
    (tmp_path / "old.json").write_text(text)
    with pytest.raises(capcast.CapcastError, match="is not a plan's JSON"):
        capcast.changes(small_plan(), tmp_path / "old.json")
