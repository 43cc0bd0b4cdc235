import pytest

from capcast.core.errors import CapcastError
from capcast.core.units import (
    convert,
    format_quantity,
    parse_quantity,
    parse_quantity_in,
    unit_named,
)


@pytest.mark.parametrize(
    ("text", "quantity"),
    [
        ("64GiB", (64 * 2**30, "bytes")),
        (" 1.5 gb ", (1.5e9, "bytes")),
        ("512Mi", (2**29, "bytes")),
        ("80%", (80, "%")),
        ("4 cores", (4, "cores")),
        ("2.4GHz", (2.4e9, "Hz")),
        ("1e3", (1000, None)),
    ],
)
def test_quantities_are_read_in_their_base_unit(text, quantity):
    assert parse_quantity(text) == quantity


@pytest.mark.parametrize("text", ["", "GiB", "1.2.3", "12 parsecs", "nan", "1e999", "1,5"])
def test_what_is_no_quantity_is_refused(text):
    with pytest.raises(CapcastError, match="not a quantity"):
        parse_quantity(text)


def test_a_quantity_is_set_against_a_series_in_the_series_own_numbers():
    assert parse_quantity_in("64GiB", "MiB") == parse_quantity_in("64GB", "MiB") == 65536
    assert parse_quantity_in("64GB", "bytes") == 64e9
    assert parse_quantity_in("500", "MHz") == convert(0.5, "GHz", "MHz") == 500
    with pytest.raises(CapcastError, match="64 GiB cannot be set against a series in %"):
        parse_quantity_in("64GiB", "%")


def test_bits_and_bytes_are_told_apart():
    words = ["Mb/s", "Mbps", "MB/s", "MBps"]
    assert [unit_named(word) for word in words] == ["Mbit/s", "Mbit/s", "MB/s", "MB/s"]


@pytest.mark.parametrize(
    ("value", "unit", "shown"),
    [
        (8192, "MiB", "8 GiB"),
        (1536, "bytes", "1.5 KiB"),
        (0, "bytes", "0 B"),
        (5852, "MHz", "5.85 GHz"),
        (0.25, "s", "250 ms"),
        (12.345, "%", "12.3%"),
        (12345, "req/s", "12,345 req/s"),
    ],
)
def test_quantities_are_shown_in_a_fitting_multiple(value, unit, shown):
    assert format_quantity(value, unit) == shown


def test_one_core_is_singular():
    assert [format_quantity(n, "cores") for n in (1, 1.0004, 11)] == ["1 core"] * 2 + ["11 cores"]
