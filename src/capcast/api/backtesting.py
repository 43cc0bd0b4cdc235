"""`capcast.backtest`."""

from dataclasses import replace

from capcast.api.reading import read_fleet
from capcast.api.sizing import NameCheck
from capcast.api.verbs import verb
from capcast.core.errors import CapcastError
from capcast.core.history import KEY
from capcast.core.provenance import Provenance, files_among
from capcast.evaluation.backtest import Backtest
from capcast.evaluation.decisions import track_record
from capcast.evaluation.schedule import Schedule
from capcast.evaluation.trials import all_trials
from capcast.forecasting.classical import BASELINE, model_named, models_named
from capcast.forecasting.forecast import Model
from capcast.forecasting.horizon import Horizon, step_to_show
from capcast.planning.case import Case
from capcast.planning.clusters.pools import pooled
from capcast.planning.sizing.terms import terms_of
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Progress
from capcast.settings.forecast import BacktestSpec


@verb(BacktestSpec, "source")
def backtest(spec: BacktestSpec, *, progress: Progress = lambda done, total: None) -> Backtest:
    """Forecast from past cut-offs with each model and the baseline, and score what happened.

    With `decisions`, the first model also plans at each cut-off, beside KRR's and VPA's rules.
    """
    return backtest_fleet(read_fleet(spec), spec, progress)


def backtest_fleet(fleet: Fleet, spec: BacktestSpec, progress: Progress) -> Backtest:
    models, names = _with_baseline(spec), NameCheck(spec, fleet)
    settings, step = names.with_limits(), spec.step or step_to_show(fleet.steps, spec.horizon)
    if spec.pool_by:
        ahead = Horizon.of(fleet.end, spec.horizon, step)
        case = Case(fleet, terms_of(fleet, settings), ahead, models[0])
        case = pooled(case, spec.pool_by, settings)
        fleet, settings = replace(case.fleet, sources=fleet.sources), settings.at_limits(case.terms)
    schedule = Schedule.of(fleet, spec.horizon, step, origins=spec.origins, every=spec.every)
    if schedule.too_short:
        raise CapcastError(f"the history is {schedule.too_short}")

    def trying(done: int, total: int) -> None:
        progress(done, 2 * total if spec.decisions else total)

    def planning(done: int, total: int) -> None:
        progress(total + done, 2 * total)

    trials = all_trials(fleet, schedule, models, spec.level, trying)
    if trials.is_empty():
        raise CapcastError(
            "no series has enough samples both before and after a cut-off; shorten --horizon"
        )
    record = None
    if spec.decisions:
        record = track_record(
            fleet,
            spec.horizon,
            models[0],
            settings,
            origins=spec.origins,
            every=spec.every,
            progress=planning,
        )
    skipped = fleet.series.select(KEY).join(trials, on=KEY, how="anti", maintain_order="left")
    provenance = Provenance.of(
        fleet,
        **spec.picked("horizon", "step"),
        models=[model.name for model in models],
        **spec.picked("origins", "every", "level", "risk", "percentile", "pool_by", "spare"),
        **files_among(limits=spec.limits, config=spec.config),
    )
    return Backtest(schedule, spec.level, trials, skipped, record, (*names.notes,), provenance)


def _with_baseline(spec: BacktestSpec) -> list[Model]:
    """Each model once, and the baseline among them."""
    chosen = list(dict.fromkeys([*models_named(spec.models, spec.options), model_named(BASELINE)]))
    names = [model.name for model in chosen]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise CapcastError(f"two models are named {repeated[0]!r}; give one of them another name")
    return chosen
