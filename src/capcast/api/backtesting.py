"""`capcast.backtest`."""

from collections.abc import Sequence
from dataclasses import replace

from capcast.api.limits import Limits
from capcast.api.reading import Cluster, Source, read_fleet
from capcast.core.durations import Duration
from capcast.core.errors import CapcastError
from capcast.core.history import KEY
from capcast.core.provenance import Provenance, files_among
from capcast.evaluation.backtest import Backtest
from capcast.evaluation.decisions import track_record
from capcast.evaluation.schedule import ORIGINS, Schedule
from capcast.evaluation.trials import all_trials
from capcast.forecasting.classical import BASELINE, ModelOptions, model_named, models_named
from capcast.forecasting.forecast import Model
from capcast.forecasting.horizon import step_to_show
from capcast.planning.settings import Settings, share
from capcast.runtime.runner import Progress

USUAL_MODELS = ("default", "linear", "exponential", "s-curve", "backprop")


def backtest(
    source: Source,
    *,
    horizon: Duration = "7d",
    step: Duration | None = None,
    models: Sequence[str | Model] | str = USUAL_MODELS,
    options: ModelOptions | None = None,
    origins: int = ORIGINS,
    every: Duration | None = None,
    level: float = 0.8,
    decisions: bool = True,
    risk: float | str = 0.05,
    percentile: float | None = None,
    limits: Source | None = None,
    cluster: Cluster = None,
    progress: Progress = lambda done, total: None,
) -> Backtest:
    """Forecast from past cut-offs with each model and the baseline, and score what happened.

    With `decisions`, the first model also plans at each cut-off, beside KRR's and VPA's rules.
    """
    if not 0 < level < 1:
        raise CapcastError(f"--level is a fraction between 0 and 1, such as 0.8, not {level:g}")
    risk = share(risk, "a risk") or 0
    chosen = with_baseline(models, options)
    listed = None if limits is None else Limits.read(limits)
    history = read_fleet(source, cluster=cluster)
    notes = listed.notes(history.series) if listed else []
    settings = Settings(risk=risk, percentile=percentile)
    if listed:
        settings = replace(settings, rules=listed.rules, limits=listed.exact)
    width = step_to_show(history.steps, horizon) if step is None else step
    schedule = Schedule.of(history, horizon, width, origins=origins, every=every)
    if schedule.too_short:
        raise CapcastError(f"the history is {schedule.too_short}")

    def trying(done: int, total: int) -> None:
        progress(done, total * (1 + decisions))

    trials = all_trials(history, schedule, chosen, level, trying)
    if trials.is_empty():
        raise CapcastError(
            "no series has enough samples both before and after a cut-off; shorten --horizon"
        )

    def planning(done: int, total: int) -> None:
        progress(total + done, 2 * total)

    record = None
    if decisions:
        record = track_record(
            history, horizon, chosen[0], settings, origins=origins, every=every, progress=planning
        )
    skipped = history.series.select(KEY).join(trials, on=KEY, how="anti", maintain_order="left")
    provenance = Provenance.of(
        history,
        horizon=horizon,
        step=step,
        models=[model.name for model in chosen],
        origins=origins,
        every=every,
        level=level,
        risk=risk,
        percentile=percentile,
        **files_among(limits=limits),
    )
    return Backtest(schedule, level, trials, skipped, record, (*notes,), provenance)


def with_baseline(models: Sequence[str | Model] | str, options: ModelOptions | None) -> list[Model]:
    """Each model once, and the baseline among them."""
    asked = models.split(",") if isinstance(models, str) else models
    chosen = list(dict.fromkeys([*models_named(asked, options), model_named(BASELINE)]))
    names = [model.name for model in chosen]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise CapcastError(f"two models are named {repeated[0]!r}; give one of them another name")
    return chosen
