import pytest

from capcast import CapcastError
from capcast.sources.prometheus.matrix import parse_reply
from capcast.sources.prometheus.naming import to_history


def entry(*values, **labels):
    return {"metric": labels, "values": [[60 * i, value] for i, value in enumerate(values)]}


def names(*entries):
    return to_history(parse_reply(list(entries), "x").series).series.select("host", "metric").rows()


def test_only_finite_values_stay_and_times_keep_their_milliseconds():
    values = [[1700000002.123, "2"], [1700000001, "NaN"], [1700000000, "1e3"], [1700000003, "+Inf"]]
    (series,) = parse_reply([{"metric": {}, "values": values}, entry("NaN")], "x").series
    assert series.times.tolist() == [1700000000_000000, 1700000002_123000]
    assert series.values.tolist() == [1000, 2]


@pytest.mark.parametrize(
    "document", [3, {"data": None}, [[]], [entry("high")], [{"values": [[1, "1"]]}]]
)
def test_other_json_is_refused(document):
    with pytest.raises(CapcastError, match="x: is not the result"):
        parse_reply(document, "x")


def test_partial_results_and_histograms_are_warned_of():
    reply = parse_reply({"isPartial": True, "result": [{"metric": {}, "histograms": []}]}, "x")
    assert reply.series == [] and len(reply.warnings) == 2


def test_labels_that_differ_within_a_host_name_the_metric():
    assert names(entry("1")) == [("all", "value")]
    assert names(entry("1", service="api", namespace="shop")) == [("shop/api", "value")]
    assert names(entry("1", instance="a", mountpoint="/", device="sda")) == [("a", "value:/")]
    codes = [entry("1", __name__="hits", instance="a", job="web", code=code) for code in "25"]
    assert names(*codes) == [("a", "hits:2"), ("a", "hits:5")]


def test_replicas_are_one_series_of_their_peaks():
    reply = parse_reply([entry("1", "5", replica="a"), entry("2", "3", "4", replica="b")], "x")
    assert to_history(reply.series).values.tolist() == [2, 5, 4]


def test_series_that_differ_never_share_a_name():
    brief = [entry("1", instance="a", cluster=cluster) for cluster in ("eu", "us")]
    assert len(names(*brief)) == 2
    assert len(names(entry("1", service="a"), entry("2", queue="a"))) == 2
    assert len(names(entry("1", instance="a", x="1"), entry("2", instance="a", y="1"))) == 2
