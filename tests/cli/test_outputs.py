"""An output never takes the place of something that the user keeps."""

from pathlib import Path

import pytest
from fleets import samples


@pytest.mark.parametrize(
    "out", ["store/2026-06-01.parquet", "store/2030-01-01.parquet", "a.parquet"]
)
def test_a_store_keeps_its_days(cli, out):
    samples(range(96)).write_parquet("in.parquet")
    cli("read", "in.parquet", "--append", "store")
    Path("a.parquet").symlink_to(day := Path("store/2026-06-01.parquet"))
    before = day.read_bytes()
    done = cli("read", "store", "--out", out)
    assert (done.returncode, day.read_bytes()) == (2, before)
    assert "part of that store" in done.stderr


@pytest.mark.parametrize(
    "option", ["--token-file=kept.json", "--inventory=kept.json", "--header=@kept.json"]
)
def test_a_file_that_an_option_reads_is_kept(cli, option):
    samples(range(3)).write_parquet("in.parquet")
    Path("kept.json").write_text("secret")
    assert "is also an input" in cli("read", "in.parquet", option, "--out", "kept.json").stderr
