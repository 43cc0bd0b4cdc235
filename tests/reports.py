"""Small results for the tests of outputs, and a reader of what a page holds."""

import base64
import gzip
import json
import re
from functools import cache

import numpy as np
import polars as pl
from fleets import samples

import capcast

HOSTILE = (
    "<script>window.pwned=1</script>",
    '</script><img src=x onerror="window.pwned=1">',
    "a\"b'c\\|`d`",
    "two\nlines",
    "=cmd()",
    "{=cmd()}",
    "[bold red]rich[/]",
    "\x1b[2J\x1b]0;title\x07",
    '<a href="https://example.invalid">$x$ %{y}</a> @all',
)
HOURS = np.arange(28 * 24)
NOISE = np.random.default_rng(0).normal(0, 0.3, len(HOURS))
FILLING = 40 + HOURS * 0.075 + NOISE  # reaches 100 about five days after it ends
CALM = 20 + 5 * np.sin(HOURS * np.pi / 12) + NOISE


def fleet(**hosts):
    return pl.concat(
        samples(values, host, "disk", unit="GiB", capacity=100.0) for host, values in hosts.items()
    )


@cache
def small_plan():
    """One series of each status that has a limit; `calm` has a gap of two days."""
    gappy = np.where((HOURS >= 200) & (HOURS < 248), np.nan, CALM)
    stopped = np.where(HOURS < 300, CALM, np.nan)
    table = fleet(filling=FILLING, calm=gappy, full=np.minimum(FILLING + 12, 100), stopped=stopped)
    return capcast.plan(
        table, horizon="10d", prices="disk=50GiB,100,2d", scenarios={"More": "disk@calm=+50%"}
    )


def hostile_table():
    """Each name is a host's, and the metric's is as bad."""
    table = fleet(**dict.fromkeys(HOSTILE, FILLING))
    return table.with_columns(metric=pl.lit(HOSTILE[1]), team=pl.lit(HOSTILE[0]))


@cache
def hostile_plan():
    return capcast.plan(hostile_table(), horizon="10d")


def loads(drivers=("users", "io"), response="paging"):
    points = np.random.default_rng(0).uniform(10, 100, (300, len(drivers)))
    values = points.sum(1) + NOISE[:300]
    return pl.DataFrame(np.c_[points, values], schema=[*drivers, response], orient="row")


def blocks(path):
    """A page's packed data, by name."""
    found = re.findall(r'"application/gzip" id="([^"]+)">([^<]*)<', path.read_text("utf-8"))
    return {name: json.loads(gzip.decompress(base64.b64decode(text))) for name, text in found}


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
    return True


def markup(path):
    """A page's body without its scripts."""
    return path.read_text("utf-8").partition("<body>")[2].partition("</footer>")[0]
