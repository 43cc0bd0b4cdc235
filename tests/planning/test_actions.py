from dataclasses import replace

import numpy as np
import polars as pl
from fleets import samples
from reports import CALM, FILLING, HOURS, NOISE, fleet, small_plan

import capcast
from capcast.core.time.durations import DAY
from capcast.report.actions import ActionText
from capcast.report.words import PlanWords, resource_name


def told(plan):
    return {action.host: ActionText.of(action, PlanWords(plan)) for action in plan.actions}


def test_what_is_full_comes_first_and_what_is_spare_last():
    plan = small_plan()
    ranked = [(each.rank, each.host, each.urgency) for each in plan.actions]
    assert ranked == [(1, "full", "now"), (2, "filling", "likely"), (3, "calm", "none")]
    assert sum(each.cost or 0 for each in plan.actions) == plan.cost > 0
    assert plan.actions.first(2)[1].by.date() == plan.orders[-1].order_by
    assert (told(plan)["full"].by, told(plan)["calm"].by) == ("now", "any time")


def test_a_machine_has_one_action_for_all_its_resources():
    memory = samples(CALM, "db", "mem_gb", unit="GiB", capacity=100.0)
    plan = capcast.plan(pl.concat([fleet(db=FILLING), memory]), horizon="10d")
    (text,) = told(plan).values()
    needs = [f"{plan['db', metric].size:g} GiB" for metric in ("disk", "mem_gb")]
    assert text.what == "raise disk from 100 to {}; cut memory from 100 to {}".format(*needs)
    assert text.evidence.startswith("Disk: likely to run out on ")


def test_every_alarm_has_a_remedy_and_none_undoes_another():
    rising = np.minimum(45 + HOURS * 0.075 + NOISE, 100)
    tables = [
        samples(rising, "queue", "cpu:0", unit="%", capacity=100.0),
        samples(CALM / 20, "queue", "cpu_cores", unit="cores", capacity=8.0),
        samples(rising, "api", "latency", unit="ms", capacity=100.0),
    ]
    plan = capcast.plan(pl.concat(tables), horizon="10d", metric="*")
    assert plan["queue", "cpu_cores"].surplus
    assert {host: text.what for host, text in told(plan).items()} == {
        "queue": "spread the work of CPU 0 over other CPUs, or move it to a faster one",
        "api": "bring latency down, with less load or more capacity",
    }


def test_only_usual_spellings_get_a_plain_name():
    metrics = ["mem_mb", "Memory used (GiB)", "cpu_mhz", "disk:/data", "mem_free", "cpu_ready"]
    plain = ["memory", "memory", "CPU", "disk /data", "mem_free", "cpu_ready"]
    assert [*map(resource_name, metrics)] == plain


def test_inodes_and_latency_are_never_given_back():
    tables = [
        samples(CALM, "a", "inodes:/", capacity=1000.0),
        samples(CALM, "a", "latency", unit="ms", capacity=1000.0),
        samples(FILLING, "b", "inodes:/", capacity=100.0),
    ]
    plan = capcast.plan(pl.concat(tables, how="diagonal"), horizon="10d", metric="*")
    assert not any(each.surplus for each in plan.series)
    assert told(plan).keys() == {"b"} and told(plan)["b"].what.startswith("delete files")


def test_the_likelier_run_out_comes_before_the_one_that_is_only_possible_sooner():
    plan = capcast.plan(fleet(a=FILLING, b=FILLING), horizon="20d")
    doubt = pl.Series([2 * DAY, 0])
    vague = plan.outcomes.with_columns(pl.col("early") - doubt, pl.col("likely") + 3 * doubt)
    assert [action.host for action in replace(plan, outcomes=vague).actions] == ["b", "a"]


def test_cpu_in_hertz_is_told_in_vcpus_too():
    use = samples([300] * 400, metric="cpu_mhz", unit="MHz", capacity=10_400.0)
    plan = capcast.plan(use, horizon="7d", model="seasonal-naive")
    assert told(plan)["a"].what == "cut CPU from 10.4 to 2.6 GHz (1 vCPU of 2.6 GHz)"


def test_a_saturated_cpu_says_that_its_need_may_be_higher_though_it_runs_past_its_rating():
    turbo = samples(np.where(HOURS % 24 < 12, 2750.0, 300), "vm", "cpu_mhz", capacity=2600.0)
    for target in (1, 0.8):
        (series,) = capcast.plan(turbo, horizon="10d", target=target).series
        assert "on 28 of 28 days, so the real need may be higher" in series.reason


def test_a_scenario_lists_a_new_alarm_before_one_that_it_does_not_change():
    table = fleet(filling=FILLING, calm=CALM)
    plan = capcast.plan(table, horizon="10d", scenarios={"s": "disk@calm=9x; disk@filling=1x"})
    assert plan.scenarios["s"].differences(plan)["host"].to_list() == ["calm", "filling"]
