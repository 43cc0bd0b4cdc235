"""The manual's commands and programs run and print what it shows, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from difflib import SequenceMatcher
from pathlib import Path

import pytest
import typer

from capcast.cli.app import COMMANDS, app_for

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


# A text block right below a shell block is what the last command there prints, or a part of it.
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
GAP = "...\n"  # a line that stands for lines left out
DEMO = ["plan", "examples/fleet.csv"]


def blocks(page):
    return list(BLOCK.finditer(page.read_text(encoding="utf-8")))


def run(commands, cli):
    """What the last of capcast's commands prints."""
    printed = ""
    for line in commands.replace("\\\n", " ").splitlines():
        match shlex.split(line, comments=True):
            case ["capcast", *words]:
                done = cli(*words)
            case ["make", "demo"]:
                done = cli(*DEMO)
            case ["python", *words]:
                done = subprocess.run([sys.executable, *words], capture_output=True, text=True)
            case [] | ["make", *_]:  # make is what runs these tests
                continue
            case _:
                pytest.fail(f"{line!r} cannot be run here; put it in a text block")
        assert done.returncode == 0, f"{line}\n{done.stderr}"
        printed = done.stdout
    return printed


def as_now_printed(shown, printed):
    """For each stretch of lines shown, the printed one that starts and ends most like it."""
    lines, start, stretches = [line.rstrip() + "\n" for line in printed.splitlines()], 0, []

    def most_alike(line, among, expected):
        return max(
            among, key=lambda i: (SequenceMatcher(None, line, lines[i]).ratio(), -abs(i - expected))
        )

    for stretch in shown.split(GAP):
        if (old := stretch.splitlines(keepends=True)) and start < len(lines):
            first = most_alike(old[0], range(start, len(lines)), start)
            start = 1 + most_alike(old[-1], range(first, len(lines)), first + len(old) - 1)
            stretches.append("".join(lines[first:start]))
        else:
            stretches.append("")
    return GAP.join(stretches)


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.name)
def test_the_examples_run_and_print_what_is_shown(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.setenv("COLUMNS", "80")
    text = fresh = page.read_text(encoding="utf-8")
    names = {}
    for block in blocks(page):
        language, code, shown = block.groups()
        if language == "python":
            exec(code, names)
            continue
        printed = run(code, cli)
        if shown:
            fresh = fresh.replace(block[0], block[0].replace(shown, as_now_printed(shown, printed)))
    if os.environ.get("REFRESH_DOCS"):
        page.write_text(fresh, encoding="utf-8")
    else:
        assert fresh == text, "an output in the manual is out of date; run `make docs`"


def test_a_stale_output_is_noticed_and_its_gaps_are_kept():
    printed = "Title\na  1\nb  2\nc  3\nTotal 6\n"
    assert as_now_printed("Title\na  1\n...\nTotal 6\n", printed) == "Title\na  1\n...\nTotal 6\n"
    assert as_now_printed("a  9\nc  3\n...\n", printed) == "a  1\nb  2\nc  3\n...\n"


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
