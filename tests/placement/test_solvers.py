"""The solvers on made-up arrays, against exhaustive search and a plain check of every rule."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from capcast.placement.solver.cheapest import cheapest, cheapest_surviving, lower_bound
from capcast.placement.solver.failover import failover
from capcast.placement.solver.making_room import with_room_for_failover
from capcast.placement.solver.moves import fewest_moves
from capcast.placement.solver.packing import Packing
from capcast.placement.solver.problem import NONE, Gauges, Problem, hosts_in
from capcast.placement.solver.search import mended, search

# Two resources on a grid of 9 by 9 cells; their product may not pass 20.
PRODUCT = Gauges(
    scales=np.full((1, 2), 0.5, np.float32),
    strides=np.array([[9, 1]], np.int32),
    last=np.array([8], np.float32),
    tables=(np.outer(np.arange(9), np.arange(9)).reshape(1, -1) / 20).astype(np.float32),
)


def random_problem(seed, workloads, hosts, times=12):
    rng = np.random.default_rng(seed)
    heights = rng.integers(2, 9, (workloads, 2, 1))
    groups = rng.integers(0, 2, (workloads, 2)) + np.array([0, 2])
    return Problem(
        use=rng.integers(0, heights, (workloads, 2, times)).astype(np.float32),
        capacity=rng.choice([8.0, 11.0, 15.0], (hosts, 1)) + rng.integers(0, 2, (hosts, 2)),
        cost=rng.choice([0.0, 2.0, 3.0, 5.0], hosts) if seed % 3 else np.ones(hosts),
        allowed=int(rng.integers(0, 3)),
        pins=np.where(rng.random(workloads) < 0.1, rng.integers(0, hosts, workloads), NONE),
        apart=np.where(rng.random((workloads, 2)) < 0.2, groups, NONE),
        bundles=np.arange(workloads),
        gauges=PRODUCT if seed % 4 == 0 else Gauges(),
    )


def flat(sizes, capacities, costs=None):
    return Problem(
        use=np.array(sizes, np.float32).reshape(-1, 1, 1),
        capacity=np.array(capacities, float).reshape(-1, 1),
        cost=np.array(costs or [1] * len(capacities), float),
        allowed=0,
        pins=np.full(len(sizes), NONE),
        apart=np.zeros((len(sizes), 0), np.int64),
        bundles=np.arange(len(sizes)),
    )


def holds(problem, host, members):
    """The definition, written without any of the solvers' code."""
    members = list(members)
    load = problem.use[members].sum(0)
    over = (load > problem.capacity[host][:, None]).any(0)
    if len(problem.gauges.tables):
        over |= np.ceil(load / 2).clip(max=8).prod(0) > 20
    groups = [group for group in problem.apart[members].ravel() if group != NONE]
    pins_hold = all(problem.pins[member] in (NONE, host) for member in members)
    return over.sum() <= problem.allowed and len(groups) == len(set(groups)) and pins_hold


def valid(problem, where):
    return all(holds(problem, h, np.flatnonzero(where == h)) for h in hosts_in(np.array(where)))


def every_valid(problem, choices):
    count = len(problem)
    fitting = {
        (host, members)
        for host in range(len(problem.cost))
        for size in range(1, count + 1)
        for members in combinations(range(count), size)
        if holds(problem, host, members)
    }
    for where in product(choices, repeat=count):
        groups = ((h, tuple(i for i in range(count) if where[i] == h)) for h in {*where} - {NONE})
        if all(group in fitting for group in groups):
            yield np.array(where)


def outcome(problem, where):
    return (where == NONE).sum(), problem.cost[hosts_in(where)].sum()


@pytest.mark.parametrize("seed", range(4))
def test_the_kernel_agrees_with_numpy(seed):
    problem = random_problem(seed, 6, 2, times=2500)
    packing = Packing(problem, np.array([0, 0, 0, 1, 1, NONE]))
    for arriving, leaving in ((NONE, NONE), (5, NONE), (NONE, 1), (3, 2)):
        members = list({0, 1, 2, arriving} - {leaving, NONE})
        fullness = problem.fullness(problem.use[members].sum(0), 0)
        breach, strain = packing.trial(0, arriving, leaving)
        assert (breach[0] > 0) == ((fullness > 1).sum() > problem.allowed)
        assert strain[0] == pytest.approx((fullness.clip(0.05, 1.2) ** 16).sum(), rel=1e-3)


@pytest.mark.parametrize("seed", range(24))
def test_small_cases_equal_exhaustive_search(seed):
    problem = random_problem(seed, 5, 3 + seed % 2)
    choices = range(NONE, len(problem.cost))
    best = min(outcome(problem, where) for where in every_valid(problem, choices))
    found = cheapest(problem)
    assert valid(problem, found.where)
    assert outcome(problem, found.where) == best
    assert found.bound == pytest.approx(best[1])


@pytest.mark.parametrize("seed", range(8))
def test_the_lower_bound_never_passes_the_optimum(seed):
    problem = random_problem(seed, 5, 4)
    costs = {outcome(problem, where)[1]: where for where in every_valid(problem, range(4))}
    for where in costs.values():
        assert lower_bound(problem, where) <= min(costs) + 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_no_searched_answer_breaks_a_constraint(seed):
    problem = random_problem(seed, 60, 40 if seed % 2 else 14)
    found = cheapest(problem)
    assert valid(problem, found.where)
    assert found.bound <= outcome(problem, found.where)[1]
    heavier = replace(problem, use=problem.use * np.float32(1.25))
    assert valid(heavier, mended(heavier, found.where))


def test_the_search_beats_first_fit():
    # First fit decreasing takes 11 hosts here.
    problem = flat([51] * 6 + [27] * 6 + [26] * 6 + [23] * 12, [100] * 12)
    assert len(hosts_in(search(problem))) == 9


def test_the_search_trades_a_large_host_for_a_cheaper_small_one():
    problem = flat([10] * 42, [100] * 6 + [25] * 6, [10] * 6 + [4] * 6)
    assert outcome(problem, search(problem)) == (0, 44)


@pytest.mark.parametrize("seed", range(6))
def test_every_failover_host_has_room(seed):
    problem = random_problem(seed, 8, 8)
    where = cheapest_surviving(problem).where
    plan = failover(problem, where)
    assert not np.isin(plan.standby, where).any()
    for lost in hosts_in(where):
        after = np.where(where == lost, plan.targets, where)
        assert lost not in after
        assert valid(problem, after)
        assert set(after) <= {NONE, *where, *plan.standby}
    homeless = (where != NONE) & (plan.targets == NONE) & (problem.pins == NONE)
    assert np.flatnonzero(homeless).tolist() == plan.stranded.tolist()


def test_surviving_a_loss_may_favour_smaller_hosts():
    problem = flat([9] * 8, [100] * 2 + [20] * 6, [10] * 2 + [3] * 6)
    where = cheapest_surviving(problem).where
    plan = failover(problem, where)
    assert problem.cost[np.r_[hosts_in(where), plan.standby]].sum() == 15
    assert not len(plan.stranded)


def route_from(problem, current):
    route = fewest_moves(problem, np.array(current), np.zeros(len(problem.cost)))
    where, loose = np.array(current), replace(problem, pins=np.full(len(problem), NONE))
    loose = replace(loose, apart=loose.apart[:, :0])
    for workload, source, target, _ in route.steps:
        assert where[workload] == source != target
        where[workload] = target
        assert holds(loose, target, np.flatnonzero(where == target))
    assert (where == route.where).all()
    return route


def shortest_way(problem, current):
    """Breadth first through every state that single moves into enough room can reach."""
    loose = replace(problem, pins=np.full(len(problem), NONE))
    goals = {tuple(where) for where in every_valid(problem, range(4))}
    seen, states = set(), {tuple(current)}
    for moves in range(12 if goals else 0):
        if states & goals:
            return moves
        seen |= states
        near = {
            ((*state[:i], host, *state[i + 1 :]), host)
            for state, i, host in product(states, range(len(problem)), range(4))
        }
        states = {
            state
            for state, host in near
            if state not in seen and holds(loose, host, np.flatnonzero(np.array(state) == host))
        }
    return None


@pytest.mark.parametrize("seed", range(30))
def test_moves_are_as_few_as_exhaustive_search_finds(seed):
    problem = random_problem(seed, 5, 4)
    current = np.random.default_rng(seed).integers(0, 3, 5)
    route, fewest = route_from(problem, current), shortest_way(problem, current)
    assert (route.faults == 0) == valid(problem, route.where) == (fewest is not None)
    assert fewest in (None, route.migrations)


@pytest.mark.parametrize("seed", range(2))
def test_every_state_on_the_way_fits_in_a_large_fleet(seed):
    problem = replace(random_problem(seed, 70, 45), pins=np.full(70, NONE))
    route = route_from(problem, np.random.default_rng(seed).integers(0, 30, 70))
    assert route.steps
    assert (route.faults == 0) == valid(problem, route.where)


def test_ten_moves_never_count_on_one_free_slot():
    problem = flat([6] * 20, [10] * 11)
    route = route_from(problem, np.arange(20) // 2)
    assert (route.migrations, route.faults) == (1, 9)


def test_a_move_waits_for_the_one_that_makes_room():
    problem = replace(flat([7, 4, 6, 3, 5], [10, 10, 8]), pins=np.array([0, NONE, 1, NONE, 2]))
    route = route_from(problem, [0, 0, 1, 1, 2])
    assert not route.faults
    assert [step[:3] for step in route.steps] == [(3, 1, 2), (1, 0, 1)]


def test_a_swap_between_full_hosts_goes_by_way_of_a_third():
    problem = replace(flat([7, 7], [10, 10, 10]), pins=np.array([1, 0]))
    route = route_from(problem, [0, 1])
    assert (route.where.tolist(), route.migrations) == ([1, 0], 3)


def test_a_split_group_joins_where_most_of_it_is():
    route = route_from(replace(flat([1, 1, 1], [10, 10]), bundles=np.zeros(3, int)), [0, 1, 1])
    assert [step[:3] for step in route.steps] == [(0, 0, 1)]


@pytest.mark.parametrize("crowd", [10, 40])
def test_a_badly_overloaded_host_gets_the_one_move_that_fits(crowd):
    route = route_from(flat([2] * (crowd + 3), [9, 9]), [0] * crowd + [1] * 3)
    assert (route.migrations, route.faults) == (1, 1)


def test_moves_that_hardly_relieve_a_host_are_not_made():
    route = route_from(flat([8, 8, 0.01, 0.01, 5], [9, 9]), [0, 0, 0, 0, 1])
    assert not route.steps


@pytest.mark.parametrize("hosts", [3, 4])
def test_a_move_gathers_scattered_room_for_a_failover(hosts):
    problem, current = flat([6, 3, 2, 3, 2], [10] * hosts), np.array([0, 1, 1, 2, 2])
    before = failover(problem, current)
    assert len(before.stranded) + len(before.standby) == 1
    route = with_room_for_failover(problem, route_from(problem, current))
    after = failover(problem, route.where)
    assert [step.lost for step in route.steps] == [0]
    assert not len(after.stranded) and not len(after.standby)


@pytest.mark.parametrize("seed", range(12))
def test_moves_for_a_failover_fit_and_are_made_only_if_they_help(seed):
    problem = random_problem(seed, 9, 6)
    start = route_from(problem, cheapest(problem).where)
    route, where = with_room_for_failover(problem, start), start.where.copy()
    for workload, _, target, _ in route.steps:
        where[workload] = target
        assert valid(problem, where)
    assert (where == route.where).all()
    before, after = (
        (len(plan.stranded), problem.price[plan.standby].sum())
        for plan in (failover(problem, start.where), failover(problem, where))
    )
    assert after < before if route.steps else after == before


def test_idle_workloads_are_shared_out_among_the_hosts():
    problem = flat([60] * 4 + [0.1] * 80, [100] * 6)
    where = cheapest(problem).where
    assert valid(problem, where) and np.bincount(where).tolist() == [21] * 4
