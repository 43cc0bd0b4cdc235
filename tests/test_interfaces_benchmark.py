import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from capcast.forecasting.classical import NAMES
from capcast.monotone.methods import METHODS
from capcast.sources.dispatch import format_of
from capcast.sources.files import File
from capcast.sources.formats import FORMATS

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def interfaces(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return import_module("interfaces")


def test_it_has_every_model_and_method(interfaces):
    wanted = {f"forecast {name}" for name in NAMES} | {f"whatif {name}" for name in METHODS}
    assert wanted - interfaces.features().keys() == {"forecast chronos"}  # needs a download


@pytest.mark.skipif(sys.platform == "win32", reason="needs wait4")
def test_it_makes_every_format_and_times_a_choice(interfaces, tmp_path):
    interfaces.inputs(tmp_path / "tiny", "tiny", seed=0)
    files = [path for path in tmp_path.rglob("*") if path.is_file() and "store" not in path.parts]
    assert set(FORMATS) <= {format_of(File.open(path)) for path in files}
    words = ["read *.nmon", "--sizes=tiny", "--via=cli,api", f"--folder={tmp_path}"]
    said = subprocess.check_output(
        [sys.executable, BENCHMARKS / "interfaces.py", *words], text=True
    )
    assert said.startswith("read web.nmon")
    assert said.count(" MB") == 2
