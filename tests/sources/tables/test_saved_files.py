"""However a table was saved, it gives the same history."""

import bz2
import gzip
import io
import lzma
import random
from compression import zstd
from datetime import date, datetime, time

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import capcast
from capcast.core.errors import CapcastError

CLEAN = """time,host,load
2026-03-14 10:00,Zürich café,1.5
2026-03-14 11:00,Zürich café,1234.25
2026-03-14 10:00,007,3
"""
ROWS = [
    ("007", "load", datetime(2026, 3, 14, 10), 3, None),
    ("Zürich café", "load", datetime(2026, 3, 14, 10), 1.5, None),
    ("Zürich café", "load", datetime(2026, 3, 14, 11), 1234.25, None),
]
FRAME = pl.read_csv(CLEAN.encode(), try_parse_dates=True)


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(**sheets):
    def write(buffer):
        with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            for title, rows in sheets.items():
                sheet = book.add_worksheet(title)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)

    return written(write)


SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "commas and tabs": CLEAN.replace(",", ",\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": FRAME.write_csv(quote_style="always"),
    "spaced quotes": FRAME.write_csv(quote_style="always").replace(",", ", "),
    "thousands": CLEAN.replace("1234.25", '"1,234.25"'),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed": CLEAN.replace("é", "e\u0301", 1),
    "title": "sep=,\nLoad, by host\nExported:,2026-03-15\n# a, b, c, d\n\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "upper case": CLEAN.replace("time,host", " TIME ,Host Name"),
    "empty rows": CLEAN.replace("\n", ",\n\n,,\n"),
    "twice over": CLEAN + CLEAN,
    "row numbers": FRAME.to_pandas().to_csv(),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode(), 1),
    "zstandard": zstd.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "parquet": written(FRAME.write_parquet),
    "json": FRAME.write_json(),
    "json lines": FRAME.write_ndjson(),
    "xlsx": workbook(Notes=[["Read me"]], Data=[["Load"], [], FRAME.columns, *FRAME.rows()]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_file_reads_like_a_clean_one(read, form):
    assert read(SAVED[form]).to_frame().rows() == ROWS


@pytest.mark.parametrize(
    "frame",
    [
        FRAME.lazy(),
        FRAME.cast({"host": pl.Categorical, "time": pl.String}).with_columns(tags=pl.lit([1, 2])),
        FRAME.to_pandas(),
        FRAME.to_pandas().set_index(["host", "time"])["load"],
        FRAME.to_pandas().set_index("time").rename_axis(None).astype(object),
    ],
)
def test_frames_read_like_files(frame):
    assert capcast.read(frame).to_frame().rows() == ROWS


@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *[(name, "cp1252") for name in ("Temp °C", "µs", "São Paulo", "Århus", "Größe")],
        *[("服务器", "utf-16-le"), ("服务器", "utf-8"), ("é", "utf-8"), ("ÄÖÜ", "utf-8")],
    ],
)
def test_names_survive_their_encoding(read, name, encoding, rows):
    text = f"time;{name}\n" + "2026-03-14 10:00;1,5\n" * rows
    assert read(text.encode(encoding)).series["metric"][0] == name


def test_cyrillic_from_windows(read):
    text = "time;host;x\n" + "2026-03-14;Главный сервер;1\n" * 5
    assert read(text.encode("cp1251")).series["host"][0] == "Главный сервер"


def test_pandas_periods_and_fixed_offsets():
    months = pd.Series([1, 2], pd.period_range("2026-01", periods=2, freq="M"))
    assert capcast.read(months).to_frame()["time"][1] == datetime(2026, 2, 1)
    india = pd.Series([1], pd.to_datetime(["2026-03-14T10:00+05:30"]))
    assert str(capcast.read(india).to_frame()["time"][0]) == "2026-03-14 10:00:00+05:30"


def test_an_empty_frame_is_refused():
    with pytest.raises(CapcastError, match="no rows"):
        capcast.read(pd.DataFrame())


def test_a_table_without_a_header_is_read_by_its_cells(read):
    history = read("2026-03-14,a,1 / 2026-03-14,b,2 / 2026-03-15,a,3 / 2026-03-15,b,4")
    assert history.values.tolist() == [1, 3, 2, 4]
    assert history.series["host"].to_list() == ["a", "b"]


def test_columns_lined_up_with_spaces(read):
    assert read("date        users / 2026-03-14     12").values.tolist() == [12]


def test_a_row_of_units_and_a_row_of_groups_are_part_of_the_header(read):
    history = read(",web,,db, / time,cpu,mem,cpu,mem / ,%,GB,%,GB / 2026-03-14,1,2,3,4")
    assert history.series.select("metric", "unit").rows() == [
        *[("db cpu", "%"), ("db mem", "GiB"), ("web cpu", "%"), ("web mem", "GiB")]
    ]


def test_a_workbook_keeps_its_digits_its_times_of_day_and_its_row_numbers(read):
    day = date(2026, 3, 14)
    rows = [[], ["Date", "Time", "x"], [day, time(9, 30), 0.123456789], [day, time(10), "?!"]]
    history = read(workbook(Data=[*rows, [day, time(0), 1.234]]))
    assert history.to_frame().select("time", "value").rows() == [
        (datetime(2026, 3, 14), 1.234),
        (datetime(2026, 3, 14, 9, 30), 0.123456789),
    ]
    assert history.notes[0].endswith("line 4")


def test_sheets_are_hosts_if_they_cover_the_same_times(read):
    def sheet(day, value):
        return [["time", "users"], [date(2026, 3, day), value]]

    hosts = workbook(web=sheet(1, 5), db=sheet(1, 7))
    assert read(hosts).series["host"].to_list() == ["db", "web"]
    assert read(hosts, sheet="DB").values.tolist() == [7]
    assert read(workbook(Mon=sheet(2, 5), Tue=sheet(3, 7))).series["host"].to_list() == ["usage"]


def test_skipped_rows_are_told_by_line(read):
    history = read(
        "Title / time,load / 2026-03-14,1 / soon,2 /  / 2026-03-15,lots / 2026-03-16,4,5 / "
        "2026-03-17, / 2026-03-18,6 / 2026-03-18,6 / 2026-03-19,7"
    )
    assert history.values.tolist() == [1, 6, 7]
    assert [note.removeprefix("usage.csv: ") for note in history.notes] == [
        "skipped 1 row with more cells than the header: line 7",
        "skipped 1 row without a readable time, such as 'soon': line 4",
        "skipped 1 row without a value: line 8",
        "skipped 1 cell of load with no number, such as 'lots': line 6",
        "counted 1 repeated sample once",
    ]


@pytest.mark.parametrize("strays", [[1], [1, 4], [1, 2]])
def test_a_stray_quote_swallows_no_rows(read, strays):
    rows = [f"2026-03-1{day},{day},{chr(34) * (day in strays)}ok" for day in range(7)]
    assert read(" / ".join(["time,load,remark", *rows])).values.tolist() == [*range(7)]


def test_an_address_does_not_make_points_mark_thousands(read):
    assert read("time,host,load / 2026-03-14,192.168.100.200,1.234").values.tolist() == [1.234]


def test_semicolons_tell_of_decimal_commas(read):
    assert read("time;load / 2026-03-14;1,234").values.tolist() == [1.234]
    assert read("time;a;b / 2026-03-14;1.234;0.5").values.tolist() == [1.234, 0.5]
    with pytest.raises(CapcastError, match="point can mark decimals or thousands"):
        read("time;load / 2026-03-14;1.234")
    assert read("time;load / 2026-03-14;1,234", decimal="point").values.tolist() == [1234]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        ("time,load", "no rows below its header"),
        ("host,load / a,1", "no column of dates among 'host', 'load'"),
        ("time,load / 1,5 / 2,6", "time holds '1'"),
        ("time,state / 2026-03-14,up", "no column of numbers"),
        ("time,load / 2026-03-14,1,5 / 2026-03-15,2,5", "line 2: has more cells than the header"),
        ("time,load / 2026-03-14,inf", "holds no samples"),
        ('{"a": ', "JSON"),
        (SAVED["gzip"][:-9], "damaged"),
        (SAVED["parquet"][:-40], "damaged"),
        (SAVED["xlsx"][:-400], "damaged"),
        (b"\xd0\xcf\x11\xe0", "save it as xlsx"),
        (random.Random(0).randbytes(3000), "no format that capcast reads"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_file_without_history_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(CapcastError, match=f"^usage.csv.*{cause}"):
        read(content)


@pytest.mark.parametrize("seed", range(60))
def test_a_damaged_file_gives_a_history_or_a_refusal(read, seed):
    chance = random.Random(seed)
    saved = SAVED[chance.choice(list(SAVED))]
    data = bytearray(saved.encode() if isinstance(saved, str) else saved)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(data))
        data[at : at + chance.randint(0, 9)] = chance.choices(b'",;\n\r\0\xff -:.9e', k=2)
    try:
        assert len(read(bytes(data)))
    except CapcastError as error:
        assert "usage.csv" in str(error)
