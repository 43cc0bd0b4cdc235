"""`capcast whatif`."""

lazy from capcast.api.observing import Evidence
lazy from capcast.api.reporting import whatif_report
lazy from capcast.cli.console import announcing_compilation, results, say
lazy from capcast.cli.inputs import MOST_NOTES, prepare, protect
lazy from capcast.cli.reporting import write_report
lazy from capcast.evaluation.responses import compare
lazy from capcast.monotone.directions import check
lazy from capcast.monotone.methods import fit
lazy from capcast.report.data import WhatIfReport
lazy from capcast.report.export.files import write_table
lazy from capcast.report.terminal.whatif import Answer, render
lazy from capcast.settings.whatif import WhatIfSpec
lazy from capcast.sources.inputs.tables import read_points


def command(spec: WhatIfSpec) -> None:
    """Predict a response at another load, knowing only which way it moves with its drivers.

    SOURCE is any table, or any history. Without drivers, it suggests some.

    Example: capcast whatif vm.csv --response paging --rises-with users,io --at users=500,io=2x
    """
    prepare(spec)
    with announcing_compilation():
        evidence = Evidence.read(spec)
        protect(spec, evidence.provenance.sources)
        answer = _answer(spec, evidence)
        if spec.out:
            write_table(answer.table, spec.out)
        else:
            results.print(render(answer, results.options), soft_wrap=True)
        if spec.report:
            write_report(_report_data(spec, evidence, answer), spec.report)


def _report_data(spec: WhatIfSpec, evidence: Evidence, answer: Answer) -> WhatIfReport:
    """A page always shows the response, even where the question needed no fit."""
    response = answer.response or fit(
        evidence.observe(spec),
        spec.method,
        neighbours=spec.neighbours,
    )
    return whatif_report(response, answer.result, spec.level)


def _answer(spec: WhatIfSpec, evidence: Evidence) -> Answer:
    if spec.wants_suggestion:
        return Answer(evidence.suggestion())
    points = spec.points
    seen = evidence.observe(spec, among=list(points))
    say(*seen.notes[-MOST_NOTES:])
    if spec.compares:
        return Answer(compare(seen, level=spec.level, hide_top=spec.hide_top))
    if spec.check_directions or not (spec.at or spec.has_limit):
        return Answer(check(seen))
    if spec.points_file:
        points = read_points(
            spec.points_file, {d: seen.units[d] for d in seen.relationship.drivers}
        )
    fitted = fit(seen, spec.method, neighbours=spec.neighbours)
    for found in fitted.check().contradicted:
        say(f"The data contradict a stated direction: {found.reason}.")
    if spec.has_limit:
        headroom = fitted.headroom(
            spec.vary,
            under=spec.under,
            over=spec.over,
            probability=spec.probability,
            at=points,
        )
        return Answer(headroom, fitted)
    prediction = fitted.at(points)
    say(*prediction.points.notes)
    return Answer(prediction, fitted, spec.level, spec.explain)
