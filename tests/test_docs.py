"""The manual's commands and programs run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from capcast.cli.app import COMMANDS, app_for

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, cli, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            match shlex.split(line, comments=True):
                case ["capcast", *words]:
                    done = cli(*words)
                case ["python", *words]:
                    done = subprocess.run([sys.executable, *words], capture_output=True)
                case [] | ["make", *_]:  # make is what runs these tests
                    continue
                case _:
                    pytest.fail(f"{line!r} cannot be run here; put it in a text block")
            assert done.returncode == 0, f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_has_an_example_and_the_manual_has_every_option(command, cli):
    assert re.search(rf"Example.*capcast {command}", cli(command, "--help").stdout, re.S)
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    parameters = typer.main.get_command(app_for([command])).commands[command].params
    options = [name for each in parameters for name in each.opts if name.startswith("--")]
    assert [name for name in options if name not in manual] == []
