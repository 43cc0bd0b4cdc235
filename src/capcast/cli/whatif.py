"""`capcast whatif`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from capcast.cli.console import announcing_compilation, results, say
from capcast.cli.inputs import Inputs, Text, Texts, takes_inputs
from capcast.cli.reporting import ReportFile, check_report, write_report
from capcast.cli.whatif_question import Question
from capcast.runtime.atomic import refuse_overwriting

if TYPE_CHECKING:
    from capcast.api.observing import Evidence
    from capcast.report.data import WhatIfReport
    from capcast.report.terminal.whatif import Answer

_MOST_NOTES = 20


def _option(panel: str, metavar: str | None, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel=panel)


def _flag(name: str, text: str) -> Any:
    return Option(name, help=text, rich_help_panel=_ASK)


_KNOW, _ASK, _HOW = "The relationship", "The question", "The method"
_AT = "A point, as users=500,io=2x or users=+30%; may be repeated. Or a file of points."


@takes_inputs
def command(
    inputs: Inputs,
    response: Annotated[str, _option(_KNOW, "NAME", "The column or metric to predict.")],
    rises_with: Annotated[Texts, _option(_KNOW, "A,B", "Drivers that raise it.")] = None,
    falls_with: Annotated[Texts, _option(_KNOW, "C,D", "Drivers that lower it.")] = None,
    range: Annotated[Text, _option(_KNOW, "LOW..HIGH", "What it can be, such as 0..100.")] = None,
    at: Annotated[Texts, _option(_ASK, "POINT|FILE", _AT)] = None,
    level: Annotated[float, _option(_ASK, "FRACTION", "How often an interval holds.")] = 0.9,
    explain: Annotated[bool, _flag("--explain", "Show the past rows behind each bound.")] = False,
    under: Annotated[Text, _option(_ASK, "LIMIT", "Find the most load that stays under.")] = None,
    over: Annotated[Text, _option(_ASK, "LIMIT", "Find the most load that stays over.")] = None,
    probability: Annotated[float, _option(_ASK, "FRACTION", "Of keeping to the limit.")] = 0.95,
    vary: Annotated[Texts, _option(_ASK, "A,B", "The drivers that grow toward it.")] = None,
    check: Annotated[bool, _flag("--check", "Test each stated direction.")] = False,
    compare: Annotated[bool, _flag("--compare", "Score every method on held-out rows.")] = False,
    hide_top: Annotated[Text, _option(_ASK, "DRIVER", "Compare on its highest 30%.")] = None,
    method: Annotated[
        str, _option(_HOW, "NAME", "default, nimf, nimf-median or regression.")
    ] = "default",
    neighbours: Annotated[int | None, _option(_HOW, "M", "NIMF's rows a side; 20.")] = None,
    out: Annotated[Path | None, Option(help="Write .csv, .xlsx, .md, .parquet or .json.")] = None,
    report: ReportFile = None,
) -> None:
    """Predict a response at another load, knowing only which way it moves with its drivers.

    SOURCE is any table, or any history. Without drivers, it suggests some.

    Example: capcast whatif vm.csv --response paging --rises-with users,io --at users=500,io=2x
    """
    from capcast.api.observing import Evidence
    from capcast.report.export.files import check_format, write_table
    from capcast.report.terminal.whatif import render

    question = Question(
        rises_with=rises_with or [],
        falls_with=falls_with or [],
        range=range,
        at=at or [],
        level=level,
        explain=explain,
        under=under,
        over=over,
        probability=probability,
        vary=vary or [],
        check=check,
        compare=compare or bool(hide_top),
        hide_top=hide_top,
        method=method,
        neighbours=neighbours,
    )
    check_format(out)
    refuse_overwriting(out, [*(inputs.sources or ()), question.points_file])
    check_report(report, *(inputs.sources or ()), question.points_file)
    with announcing_compilation():
        evidence = Evidence.read(inputs.sources or [], response, **inputs.options)
        refuse_overwriting(out, evidence.provenance.sources)
        answer = _answer(question, evidence)
        if out:
            write_table(answer.table, out)
        else:
            results.print(render(answer, results.options), soft_wrap=True)
        if report:
            write_report(_report_data(question, evidence, answer), report)


def _report_data(question: Question, evidence: Evidence, answer: Answer) -> WhatIfReport:
    """A page always shows the response, even where the question needed no fit."""
    from capcast.api.reporting import whatif_report
    from capcast.api.whatif import observe
    from capcast.monotone.methods import fit

    response = answer.response or fit(
        observe(evidence, question.rises_with, question.falls_with, question.possible),
        question.method,
        neighbours=question.neighbours,
    )
    return whatif_report(response, answer.result, question.level)


def _answer(question: Question, evidence: Evidence) -> Answer:
    from capcast.api.observing import points_in
    from capcast.api.whatif import observe
    from capcast.evaluation.responses import compare
    from capcast.monotone.directions import check
    from capcast.monotone.methods import fit
    from capcast.report.terminal.whatif import Answer

    if question.wants_suggestion:
        return Answer(evidence.suggestion())
    points = question.points
    seen = observe(
        evidence, question.rises_with, question.falls_with, question.possible, among=list(points)
    )
    for note in seen.notes[-_MOST_NOTES:]:
        say(note)
    if question.compare:
        return Answer(compare(seen, level=question.level, hide_top=question.hide_top))
    if question.check or not (question.at or question.has_limit):
        return Answer(check(seen))
    if question.points_file:
        points = points_in(question.points_file, seen)
    fitted = fit(seen, question.method, neighbours=question.neighbours)
    for found in fitted.check().contradicted:
        say(f"The data contradict a stated direction: {found.reason}.")
    if question.has_limit:
        headroom = fitted.headroom(
            question.vary,
            under=question.under,
            over=question.over,
            probability=question.probability,
            at=points,
        )
        return Answer(headroom, fitted)
    prediction = fitted.at(points)
    for note in prediction.points.notes:
        say(note)
    return Answer(prediction, fitted, question.level, question.explain)
