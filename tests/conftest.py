import os
import shutil
import subprocess
import sys
from importlib import import_module

import pytest
from hypothesis import settings

# Rich keeps a width that it finds at import, and each test must be able to set its own.
os.environ.pop("COLUMNS", None)
import_module("capcast.cli.console")
main = import_module("capcast.cli").main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command in this process and in a scratch folder; gives returncode, stdout, stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "160")

    def run(*words):
        argv = ["capcast", *map(str, words)]
        monkeypatch.setattr(sys, "argv", argv)
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(argv, ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def program():
    """Find a real program, or skip the test. In CI a missing program fails it."""

    def find(name):
        if path := shutil.which(name):
            return path
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")

    return find
