import json

import pytest
from recordings import CLOUDWATCH, PROMETHEUS, planned, read, times, values

from capcast.core.errors import CapcastError


def result(label, minute, value, query="m1", status="Complete"):
    stamps = [f"2026-03-28T10:{minute:02}:00Z"]
    return {
        "Id": query,
        "Label": label,
        "Timestamps": stamps,
        "Values": [value],
        "StatusCode": status,
    }


def page(*results, **more):
    return json.dumps({"MetricDataResults": results, **more})


def test_cloudwatch_statistics_plan_the_maximum(tmp_path):
    history = read(tmp_path, CLOUDWATCH, "web-1.json")
    assert planned(history) == ["cpu"]
    assert values(history, "cpu", "web-1") == [30, 60]
    assert values(history, "CPUUtilization:Average") == [10, 20]
    assert times(history, "cpu") == ["2026-03-28 10:00:00", "2026-03-28 10:05:00"]


def test_cloudwatch_pages_join_and_a_missing_one_is_reported(tmp_path):
    first = page(result("i-0123abcd CPUUtilization", 5, 20, status="PartialData"), NextToken="x")
    history = read(tmp_path, first + page(result("i-0123abcd CPUUtilization", 0, 10)))
    assert values(history, "cpu", "i-0123abcd") == [10, 20]
    assert history.notes == ()
    assert "PartialData" in read(tmp_path, first).notes[0]


def test_cloudwatch_queries_with_one_label_stay_apart(tmp_path):
    text = page(result("CPUUtilization", 0, 10, "a"), result("CPUUtilization", 0, 90, "b"))
    history = read(tmp_path, text, "fleet.json")
    assert values(history, "cpu", "fleet/b") == [90]


@pytest.mark.parametrize(
    "text",
    [PROMETHEUS, json.dumps(json.loads(PROMETHEUS)["data"]["result"])],
    ids=["reply", "bare"],
)
def test_a_prometheus_expression_is_named_by_its_file(tmp_path, text):
    history = read(tmp_path, text, "busy.json")
    assert values(history, "busy", "web-1:9100") == [0.25, 0.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"Label": "CPUUtilization", "Datapoints": []}', "check the dimensions"),
        (page({"Id": "m1", "Values": [], "StatusCode": "Forbidden"}), "Forbidden"),
        (CLOUDWATCH.replace("2026-03-28T10:05", "soon"), "is not a time"),
        (PROMETHEUS.replace("0.25", "NaN").replace("0.5", "+Inf"), "only NaN"),
        ('{"status": "error", "errorType": "bad_data", "error": "too fine"}', "too fine"),
    ],
    ids=range(5),
)
def test_refusals_name_the_cause(tmp_path, text, cause):
    with pytest.raises(CapcastError, match=cause):
        read(tmp_path, text, "saved.json")
