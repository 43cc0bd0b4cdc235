import os
import subprocess
import sys
from importlib.metadata import version

from fleets import samples


def capcast(*words, **environment):
    command = [sys.executable, "-m", "capcast", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_version(cli):
    assert cli("--version").stdout == f"capcast {version('capcast')}\n"


def test_the_shell_completes_a_command():
    done = capcast(_CAPCAST_COMPLETE="complete_bash", COMP_WORDS="capcast pl", COMP_CWORD="1")
    assert done.stdout.split() == ["plan", "place"]


def test_a_name_that_the_locale_cannot_spell_is_escaped(tmp_path):
    samples(range(20), host="köln").write_csv(tmp_path / "usage.csv")
    done = capcast("read", tmp_path / "usage.csv", PYTHONIOENCODING="ascii")
    assert done.returncode == 0
    assert "k\\xf6ln" in done.stdout
