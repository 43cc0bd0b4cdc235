from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from fleets import NOW, samples

import capcast
from capcast import CapcastError

HOURS = np.arange(-28 * 24, 0)


def steady(level, seed=0):
    return level * np.random.default_rng(seed).normal(1, 0.01, len(HOURS))


def peaking(hour, seed=0):
    return steady(1 + 6 * (abs(HOURS % 24 - hour) < 2), seed)


def fleet(metric="cpu_cores", **rows):
    return pl.concat(samples(row, host=name, metric=metric) for name, row in rows.items())


def hosts(count=4, **columns):
    return pl.DataFrame({"host": ["h"], "count": count, **(columns or {"cpu_cores": 10})})


def declared(*rows):
    return pl.DataFrame(list(rows))


def shares_a_host(placement, *names):
    return len({placement.assignment[name] for name in names}) == 1


def test_those_that_peak_at_different_times_share_and_those_that_peak_together_do_not():
    past = fleet(day1=peaking(12), day2=peaking(12, 1), night1=peaking(2, 2), night2=peaking(2, 3))
    placement = capcast.place(past, hosts=hosts())
    assert (len(placement.hosts), placement.lower_bound) == (2, 2)
    assert not shares_a_host(placement, "day1", "day2")
    assert not shares_a_host(placement, "night1", "night2")
    assert placement.to_frame().equals(capcast.place(past.reverse(), hosts=hosts()).to_frame())


def test_growth_over_the_horizon_counts():
    past = fleet(a=steady(4) * (1 + HOURS / 1500), b=steady(4, 1))
    assert len(capcast.place(past, hosts=hosts(), horizon="7d").hosts) == 1
    later = capcast.place(past, hosts=hosts(), horizon="30d")
    assert len(later.hosts) == 2 and not later.unplaced


def test_the_stated_risk_holds_in_a_simulated_future():
    rng, steps = np.random.default_rng(0), np.arange(-21 * 288, 28 * 288)
    daily = 1 + 0.6 * np.sin(2 * np.pi * (steps / 288 + rng.random((40, 1))))
    use = daily * rng.gamma(8, 1 / 8, daily.shape) * rng.uniform(0.5, 3, (40, 1))
    past = pl.concat(
        samples(row[steps < 0], host=f"w{i:02}", metric="cpu_cores", step="5m")
        for i, row in enumerate(use)
    )
    placement = capcast.place(past, hosts=hosts(40, cpu_cores=16), risk=0.01)
    loads = [use[[int(name[1:]) for name in host.workloads]].sum(0) for host in placement.hosts]
    real = np.mean([(load[steps >= 0] > 16).mean() for load in loads])
    stated = [host.risk for host in placement.hosts]
    assert max(stated) <= 0.01
    assert np.mean(stated) / 10 < real <= np.mean(stated)


def test_long_episodes_that_never_coincided_are_kept_apart():
    day = HOURS // 24 % 7
    past = fleet(a=steady(np.where(day == 0, 7, 1)), b=steady(np.where(day == 1, 7, 1), 1))
    assert len(capcast.place(past, hosts=hosts()).hosts) == 2


def test_a_host_shows_how_high_its_rare_peaks_go_and_the_mean_of_its_bursts():
    bursts = np.where(np.random.default_rng(0).random(len(HOURS)) < 0.03, 20.0, 1.0)
    placement = capcast.place(fleet(a=bursts), hosts=hosts(1), risk=0.1)
    (host,) = placement.hosts
    assert host.risk < 0.1 and host.peak == pytest.approx(2, rel=0.2)
    assert placement.loads("h")["value"].mean() == pytest.approx(1 + 19 * host.risk, rel=0.2)


def test_the_cheapest_hosts_are_chosen_in_any_units():
    past = fleet("memory (MiB)", a=steady(20_000), b=steady(20_000, 1))
    past = past.with_columns(metric=pl.lit("memory"), unit=pl.lit("MiB"))
    offered = pl.DataFrame(
        {"Host": ["big", "small"], "Count": 2, "RAM": ["64GiB", "24 GiB"], "Cost": [10, 4]}
    )
    placement = capcast.place(past, hosts=offered)
    assert (sorted(placement.assignment.values()), placement.cost) == (["small-1", "small-2"], 8)
    assert placement.hosts[0].limits == {"memory": 24 * 1024}


def test_a_new_application_is_a_size_or_a_multiple():
    new = declared(
        {"workload": "sized", "cpu_cores": 4.5, "like": None, "times": None},
        {"workload": "copy", "cpu_cores": None, "like": "a", "times": 2},
    )
    placement = capcast.place(fleet(a=steady(3)), hosts=hosts(cpu_cores=7), workloads=new)
    demands = {host.workloads: host.demand["cpu_cores"] for host in placement.hosts}
    assert demands[("sized",)] == 4.5
    assert demands[("copy",)] == pytest.approx(2 * demands[("a",)])
    loads = placement.loads(placement.assignment["copy"])
    assert loads.height == 168 and loads["value"].mean() == pytest.approx(6, rel=0.02)


def test_pins_groups_and_targets_hold():
    past = fleet(**{name: steady(2, seed) for seed, name in enumerate("abcde")})
    rules = pl.DataFrame(
        {
            "workload": list("abcde"),
            "pin": ["h-3", None, None, None, None],
            "together": ["x", "x; y", "y", None, None],
            "apart": [None, None, "p", "p, q", "q"],
        }
    )
    found = capcast.place(past, hosts=hosts(), workloads=rules).assignment
    assert found["a"] == found["b"] == found["c"] == found["e"] == "h-3" != found["d"]
    assert len(capcast.place(past, hosts=hosts(), target="50%").hosts) == 3
    assert len(capcast.place(past, hosts=hosts(5), target={"cpu_cores": 0.3}).hosts) == 5
    own_target = hosts(cpu_cores=10, target="70%")
    assert len(capcast.place(past, hosts=own_target, target=0.3).hosts) == 2


def test_surviving_a_host_loss_keeps_a_standby_or_says_it_cannot():
    past = fleet(a=steady(6), b=steady(6, 1))
    survival = capcast.place(past, hosts=hosts(), survive_host_loss=True).survival
    assert survival.refuges == {"a": "h-3", "b": "h-3"} and survival.standby == ("h-3",)
    assert capcast.place(past, hosts=hosts(2), survive_host_loss=True).survival.stranded


def measurements():
    users, io = np.random.default_rng(0).uniform(0, [1000, 500], (600, 2)).T
    return pl.DataFrame({"users": users, "io": io, "paging": 1 + (users / 100) ** 2 + io / 20})


def test_a_guideline_holds_for_the_summed_drivers():
    users = fleet("users", **{f"g{i}": steady(140, i) for i in range(6)})
    past = pl.concat([users, users.with_columns(pl.col("value") / 4, metric=pl.lit("io"))])

    def placed(limit):
        rule = f"paging(users,io)<{limit}"
        return capcast.place(
            past, hosts=hosts(6, note="any"), guidelines=rule, measurements=measurements()
        )

    # One to four groups on a host page at 4.7, 12.3, 23.9 and 39.4.
    for limit, count in ((9, 6), (20, 3), (35, 2)):
        placement = placed(limit)
        assert len(placement.hosts) == count
        assert all(h.binding == "paging" and h.demand["paging"] <= limit for h in placement.hosts)
    assert {entry.binding for entry in placed(3.5).unplaced} == {"paging"}


def test_a_guideline_allows_no_load_beyond_what_was_measured():
    past = fleet("users", a=steady(600), b=steady(600, 1))
    options = {"guidelines": "paging(users)<1e6", "measurements": measurements()}
    assert len(capcast.place(past, hosts=hosts(note="any"), **options).hosts) == 2


def test_what_fits_nowhere_is_listed_with_the_host_that_would_take_it():
    past = pl.concat([fleet(a=steady(2), b=steady(2)), fleet("memory", a=steady(9), b=steady(90))])
    (misfit,) = capcast.place(past, hosts=hosts(cpu_cores=8, memory=64), target=0.8).unplaced
    assert (misfit.workload, misfit.binding) == ("b", "memory")
    bigger = hosts(2, **{metric: 1.01 * size for metric, size in misfit.needs.items()})
    assert not capcast.place(past, hosts=bigger, target=0.8).unplaced
    (crowded,) = capcast.place(fleet(a=steady(6), b=steady(7)), hosts=hosts(1)).unplaced
    assert "no room" in crowded.reason and crowded.binding == "cpu_cores"


def test_too_little_history_is_never_taken_for_no_use():
    stopped = np.where(HOURS < -100, 7.0, np.nan)
    past = fleet(a=steady(6), young=[7.0] * 5, stopped=stopped)
    placement = capcast.place(past, hosts=hosts())
    assert [entry.workload for entry in placement.unplaced] == ["stopped", "young"]
    running = capcast.place(past, hosts=hosts(), current=dict.fromkeys(["a", "young"], "h-1"))
    assert len(running.moves) == 1 and "highest use on record" in running.notes[0]
    sized = capcast.place(
        past, hosts=hosts(), workloads=declared({"workload": "young", "cores": 1})
    )
    assert shares_a_host(sized, "a", "young")
    nobody = capcast.place(fleet(young=[7.0] * 5), hosts=hosts(), survive_host_loss=True)
    assert (nobody.hosts, len(nobody.unplaced)) == ((), 1)


def test_a_missing_metric_takes_the_fleets_median_and_says_so():
    cpu = fleet(a=steady(1), b=steady(1), c=steady(1))
    past = pl.concat([cpu, fleet("memory", a=steady(40), b=steady(40))])
    placement = capcast.place(past, hosts=hosts(cpu_cores=8, memory=64))
    assert len(placement.hosts) == 3 and placement.notes[0].startswith("c: no history of memory")


def test_percentages_are_converted_or_refused():
    past = fleet("cpu", a=steady(50), b=steady(50, 1))
    for columns in ({"cpu": 100}, {"cpu": "100%"}, {"cpu_cores": 10}):
        with pytest.raises(CapcastError, match="percentages do not add up"):
            capcast.place(past, hosts=hosts(**columns))
    sizes = pl.DataFrame({"workload": ["a", "b"], "cpu_cores": [4, 8]})
    (host,) = capcast.place(past, hosts=hosts(), workloads=sizes).hosts
    assert host.demand["cpu_cores"] == pytest.approx(6, rel=0.1)


def test_a_move_has_a_date_a_reason_and_puts_off_a_purchase():
    past = fleet(grows=steady(5) * (1 + HOURS / 3000), big=steady(3, 1), small=steady(1.2, 2))
    current = dict.fromkeys(["grows", "big", "small"], "h-1")
    placement = capcast.place(past, hosts=hosts(), current=current, horizon="20d")
    (move,) = placement.moves
    assert move.source == "h-1" and "cpu_cores would overload h-1" in move.reason
    assert NOW + timedelta(days=3) < move.by < NOW + timedelta(days=20)  # full on day 20
    assert placement.migration.fewest and not placement.at_risk
    reprieve = placement.migration.reprieve
    assert move.by <= reprieve.without_moves and reprieve.days > 3
    assert placement.loads("h-1", before=True)["workload"].n_unique() == 3
    assert not capcast.place(past, hosts=hosts(), current=current, horizon="1d").moves


def test_without_room_nothing_moves_and_the_purchase_is_named():
    past = fleet(a=steady(7), b=steady(5, 1))
    placement = capcast.place(past, hosts=hosts(1), current={"a": "h", "b": "h"})
    assert not placement.moves and [host.host for host in placement.at_risk] == ["h"]
    assert placement.unplaced[0].needs["cpu_cores"] == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"risk": 0}, "--risk"),
        ({"risk": "lots"}, "--risk must be a share of time"),
        ({"target": 80}, "--target"),
        ({"target": "cpu_core=0.5"}, "did you mean 'cpu_cores'"),
        ({"hosts": hosts(cpu_corse=4)}, "did you mean 'cpu_cores'"),
        ({"hosts": hosts(cpu_cores=0)}, "line 1: cpu_cores needs a capacity"),
        ({"hosts": hosts(cpu_cores="8GiB")}, "is in bytes"),
        ({"hosts": hosts(rack="top")}, "no capacity"),
        ({"hosts": hosts(1e9)}, "100,000 hosts"),
        ({"hosts": hosts(cpu_cores=8, cost=-1)}, "cost"),
        ({"hosts": pl.concat([hosts(), hosts()])}, "line 2: this host is listed twice"),
        ({"current": {"a": "h-9"}}, "no host is named 'h-9'"),
        ({"current": {"ghost": "h-1"}}, "'ghost' is in the current placement"),
        ({"workloads": declared({"workload": "aa", "pin": "h-1"})}, "did you mean 'a'"),
        ({"workloads": declared({"workload": "a", "aprat": "x"})}, "did you mean 'apart'"),
        ({"workloads": declared({"workload": "n", "like": "z"})}, "named 'z'"),
        ({"workloads": pl.DataFrame({"vm": ["a", "b"], "apart": "x", "together": "y"})}, "apart"),
        ({"workloads": pl.DataFrame({"vm": ["a", "b"], "apart": "x", "pin": "h-1"})}, "apart"),
        (
            {"workloads": pl.DataFrame({"vm": ["a", "b"], "together": "x", "pin": ["h-1", "h-2"]})},
            "different hosts",
        ),
        ({"guidelines": "paging<3"}, "write it as"),
        (
            {"guidelines": "paging(users)<3", "measurements": measurements()},
            "no history of 'users'",
        ),
        ({"measurements": measurements()}, "add --guideline"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(CapcastError, match=message):
        capcast.place(fleet(a=steady(1), b=steady(1)), **{"hosts": hosts(), **options})
