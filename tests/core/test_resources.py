import polars as pl
import pytest

from capcast.core.history import with_facts


def facts_of(metric, unit=None, **known):
    series = pl.DataFrame({"host": "a", "metric": metric, "unit": unit, **known})
    return with_facts(series).row(0, named=True)


@pytest.mark.parametrize(
    ("metric", "unit", "resource", "additive"),
    [
        ("cpu_mhz", "MHz", "cpu", True),
        ("allocated", "cores", "cpu", True),
        ("cpu:3", "%", "cpu", False),
        ("memUsed", "MiB", "memory", True),
        ("RAM Used", None, "memory", True),
        ("disk:/var/memory", "bytes", "storage", True),
        ("disk:/srv", "%", "storage", True),
        ("db_size", "GiB", "storage", True),
        ("disk_write_bytes", "bytes", "traffic", True),
        ("eth0", "Mbit/s", "traffic", True),
        ("page_views", None, "traffic", True),
        ("Active Users", None, "count", True),
        ("p95", "ms", "latency", False),
        ("inlet_temperature", None, "unknown", False),
        ("frame_errors", None, "unknown", True),
    ],
)
def test_the_name_and_unit_tell_the_resource(metric, unit, resource, additive):
    facts = facts_of(metric, unit)
    assert (facts["resource"], facts["additive"]) == (resource, additive)


def test_what_a_reader_knows_is_kept():
    facts = facts_of("cpu", "%", resource="count", capped=False)
    assert (facts["resource"], facts["additive"], facts["capped"]) == ("count", True, False)
