"""Every feature through the command line and the API, on tiny, usual and ten-times inputs.

    python benchmarks/interfaces.py                          # all of it
    python benchmarks/interfaces.py 'read *' plan --sizes tiny,usual --via cli
    python benchmarks/interfaces.py plan --sizes tiny --via first

`cli` is a whole process. `api` is a second call in one process, with that process's peak memory.
`first` is `cli` with nothing compiled yet. Inputs are new on each run, unless --seed is given.
"""

import argparse
import random
import shlex
import sys
import tempfile
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from processes import CAPCAST, Cost, apart, cost_of

SIZES = {"tiny": (1, 40), "usual": (25, 8 * 168), "tenfold": (250, 8 * 168)}  # hosts, hours

_FILES = (
    "wide.csv long.csv long.csv.gz fleet.parquet fleet.xlsx fleet.json store sar sadf.txt web.nmon "
    "perfmon.csv vmstat.log grafana.csv bitbrains.csv cloudwatch.json prometheus.json "
    "dstat.csv collectl.tab iostat.log pidstat.log azure.json google.json datadog.json"
)
_MODELS = (
    "default seasonal-naive linear exponential s-curve gaussian weibull power fourier spline "
    "polynomial backprop"
)
_LIMITS = ["cpu_cores=6", "memory=32", "disk=90"]
_TIMED_CALL = """
import time, capcast
for _ in range(2):
    wall, cpu = time.perf_counter(), time.process_time()
    {}
print(time.perf_counter() - wall, time.process_time() - cpu)
"""

Feature = tuple[str, str]  # the command's words, and the same in Python


def verb(name: str, *, out: str | None = None, then: str = "", **options: object) -> Feature:
    """A verb on the fleet, ahead by a length that suits its size."""
    flags = {"scenarios": "scenario", "relationships": "relationship", "prices": "price"}
    words = [name, "fleet.parquet", "--horizon={horizon}"]
    for option, given in options.items():
        flag = flags.get(option, option).replace("_", "-")
        words += [f"--{flag}={one}" for one in (given if isinstance(given, list) else [given])]
    call = (
        f"capcast.{name}('fleet.parquet', horizon='{{horizon}}', **dict({list(options.items())}))"
    )
    if out:
        words.append(f"--{'report' if out.endswith('.html') else 'out'}={out}")
        call = f"capcast.save({call}, {out!r})"
    return shlex.join(words), call + then


def whatif(method: str, out: str | None = None) -> Feature:
    words = f"whatif load.csv --response cpu_cores --rises-with users,memory --method {method}"
    call = f"capcast.whatif('load.csv', 'cpu_cores', rises_with=['users', 'memory'], {method=})"
    call += ".at(users=500, memory=20)"
    return (
        f"{words} --at users=500,memory=20" + f" --report {out}" * bool(out),
        f"capcast.save({call}, {out!r})" if out else f"{call}.interval(0.9)",
    )


def features() -> dict[str, Feature]:
    outputs = ("json", "csv", "parquet", "xlsx", "md", "prom", "html")
    growth = {"scenarios": "users=+40%", "relationships": "cpu_cores=users"}
    return {
        "help": ("--help", "capcast.plan"),
        **{f"read {f}": (f"read {f}", f"capcast.read({f!r})") for f in _FILES.split()},
        **{f"forecast {m}": verb("forecast", model=m, then=".to_frame()") for m in _MODELS.split()},
        **{f"whatif {m}": whatif(m) for m in ("default", "nimf", "nimf-median", "regression")},
        "whatif to html": whatif("default", "out.html"),
        "backtest": verb("backtest"),
        "backtest to html": verb("backtest", out="out.html"),
        "plan": verb("plan", limit=_LIMITS),
        "plan pools": verb("plan", limit=_LIMITS, pool_by="cluster"),
        "plan scenario": verb("plan", limit=_LIMITS, **growth),
        "plan inventory": verb("plan", inventory="inventory.csv"),
        "plan catalogue": verb("plan", inventory="inventory.csv", catalogue="catalogue.csv"),
        "plan budget": verb("plan", limit=_LIMITS, prices="memory=8,60,2w", out="out.xlsx"),
        "plan clusters": verb("plan", hosts="hosts.csv"),
        "plan review": (
            "plan fleet.parquet --horizon={horizon} --previous=earlier.json",
            "capcast.review(capcast.plan('fleet.parquet', horizon='{horizon}'), 'earlier.json')",
        ),
        "commit": (
            "commit fleet.parquet --metric=cpu_cores --discount=0.4 --term={horizon}",
            "capcast.commit('fleet.parquet', metric='cpu_cores', discount=0.4, term='{horizon}')",
        ),
        **{f"plan to {kind}": verb("plan", limit=_LIMITS, out=f"out.{kind}") for kind in outputs},
        "place": verb("place", hosts="hosts.csv"),
        "place moves": verb("place", hosts="hosts.csv", current="current.csv"),
        "place to html": verb("place", hosts="hosts.csv", out="out.html"),
    }


def measure(feature: Feature, via: str, folder: Path, horizon: str) -> Cost:
    words, call = (text.format(horizon=horizon) for text in feature)
    if via == "api":
        cost = cost_of([sys.executable, "-c", _TIMED_CALL.format(call)], folder=folder)
        seconds, cpu_seconds = map(float, cost.output.split())
        return replace(cost, seconds=seconds, cpu_seconds=cpu_seconds)
    with tempfile.TemporaryDirectory() as empty:
        env = {"NUMBA_CACHE_DIR": empty} if via == "first" else {}
        return cost_of([*CAPCAST, *shlex.split(words)], folder=folder, env=env)


def outcome(feature: Feature, via: str, folder: Path, horizon: str) -> str:
    try:
        return str(measure(feature, via, folder, horizon))
    except RuntimeError as error:
        return f"FAILED: {str(error)[-100:]!r}"


def inputs(folder: Path, size: str, seed: int) -> None:
    from made_up import write_inputs

    folder.mkdir(parents=True)
    write_inputs(folder, *SIZES[size], seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help=", ".join(features()))
    parser.add_argument("--sizes", default=",".join(SIZES))
    parser.add_argument("--via", default="first,cli,api", help="`first` runs on one size only")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--folder", type=Path, help="keep the inputs here, and use them again")
    given = parser.parse_args()
    sizes = given.sizes.split(",")
    chosen = {n: f for n, f in features().items() if any(fnmatch(n, p) for p in given.patterns)}
    with tempfile.TemporaryDirectory() as scratch:
        for size in sizes:
            if not (folder := (given.folder or Path(scratch)) / size).exists():
                print(f"Making {size} inputs with seed {given.seed}.", flush=True)
                apart(inputs, folder, size, given.seed)
            ways = [via for via in given.via.split(",") if via != "first" or size == sizes[0]]
            for name, feature in chosen.items():
                horizon = "6h" if size == "tiny" else "7d"
                costs = (f"{via} {outcome(feature, via, folder, horizon)}" for via in ways)
                print(f"{name:24}{size:8}", " | ".join(costs), flush=True)


if __name__ == "__main__":
    main()
