"""Input past a limit is refused by a process that has little memory and time."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from fleets import samples

import capcast
from capcast.core.errors import CapcastError
from capcast.sources import limits

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (1500 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
import sys, capcast
for path in sys.argv[1:]:
    try:
        print(capcast.read(path))
    except capcast.CapcastError as error:
        print(error)
"""


def long_line(path):
    path.write_bytes(b"time,x\n" + b"1" * (limits.MAX_LINE + 1))
    return "line 2: is longer than the limit of 4 MiB"


def many_columns(path):
    path.write_text("time" + "".join(f",c{i}" for i in range(10 * limits.MAX_COLUMNS)))
    return "columns, and the limit is 20,000"


def many_series(path):
    header = "time,host" + "".join(f",c{i}" for i in range(300))
    path.write_text(header + "".join(f"\n2026-03-14,h{i}" + ",1" * 300 for i in range(3400)))
    return "1,020,000 series"


def empty_lines_under_a_wide_header(path):
    path.write_text("time" + "".join(f",c{i}" for i in range(5000)) + "\n" * 10**6)
    return "cells, and the limit"


def huge_file(path):
    with path.open("wb") as file:
        file.truncate(limits.MAX_SIZE + 1)
    return "bytes, and the limit"


def gzip_of_20_gib(path):
    path.write_bytes(gzip.compress(b"1\n" * 2**22) * 2560)
    return "grows past its limit of 256 MiB"


def parquet_of_many_cells(path):
    nothing = {f"c{i}": pl.repeat(None, 2 * 10**6, dtype=pl.Boolean) for i in range(501)}
    pl.select(**nothing).write_parquet(path, row_group_size=2 * 10**6, statistics=False)
    return "cells, and the limit"


def gzip_of_5_gb_that_packs_as_text_does(path):
    rows = b"".join(b"2026-03-14,%d\n" % (row * 7919 % 1009) for row in range(2**18))
    path.write_bytes(gzip.compress(rows) * (5 * 10**9 // len(rows)))
    return "grows past its limit of 4,096 MiB"


def parquet_of_a_long_series(path):
    group = pa.table(
        {"time": np.full(10**6, np.datetime64("2026-03-14", "s")), "x": np.ones(10**6)}
    )
    with pq.ParquetWriter(path, group.schema) as writer:
        for _ in range(51):
            writer.write_table(group)
    return "51,000,000 points in one series"


def workbook_with_a_note_in_its_last_row(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time", *(f"c{i}" for i in range(45))])
        sheet.write_row(1, 0, ["2026-03-14", *range(45)])
        sheet.write("A1048576", "checked")
    return "<History of 45 series"


def workbook_with_far_corners(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "time")
        sheet.write("XFD1048576", 1)
    return "17,179,869,184 cells"


def workbook_that_unpacks_far(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", "")
        with archive.open("xl/sharedStrings.xml", "w") as strings:
            for _ in range(300):
                strings.write(bytes(2**20))
    return "bytes unpacked, and the limit"


MAKERS = [
    *(long_line, many_columns, many_series, empty_lines_under_a_wide_header, huge_file),
    *(gzip_of_20_gib, parquet_of_many_cells, workbook_with_far_corners, workbook_that_unpacks_far),
    *(gzip_of_5_gb_that_packs_as_text_does, parquet_of_a_long_series),
    workbook_with_a_note_in_its_last_row,
]


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_too_much_is_refused_under_a_cap(tmp_path, monkeypatch):
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")  # each thread's stack counts against the cap
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    causes = {make.__name__: make(tmp_path / make.__name__) for make in MAKERS}
    printed = subprocess.check_output([sys.executable, "-c", CAPPED, *causes], cwd=tmp_path)
    for (name, cause), message in zip(causes.items(), printed.decode().splitlines(), strict=True):
        assert message.startswith((name, "<History"))
        assert cause in message


def test_too_many_points_in_a_series_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_POINTS", 10)
    assert len(capcast.read(samples(range(10))).times) == 10
    with pytest.raises(CapcastError, match="has 11 points in one series, and the limit is 10"):
        capcast.read(samples(range(11)))


def test_a_list_or_a_packed_parquet_file_is_counted_before_it_is_loaded(read, save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_POINTS", 10)
    samples(range(11)).write_parquet(parquet := io.BytesIO())
    with pytest.raises(CapcastError, match="has 11 rows, and the limit is 10"):
        read(gzip.compress(parquet.getvalue()))
    with pytest.raises(CapcastError, match="has 11 rows, and the limit is 10"):
        capcast.read(samples(range(3)), inventory=save(parquet.getvalue(), "hosts.parquet"))


def test_a_large_compressed_file_within_the_limit_is_read_whole(read, monkeypatch):
    monkeypatch.setattr(limits, "FREE_SIZE", 100)
    assert len(read(gzip.compress(samples(range(99)).write_csv().encode())).times) == 99
