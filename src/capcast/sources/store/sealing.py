"""Fold finished journals into their days, and drop old days when asked to.

A collector runs this as a process of its own, so that Polars never takes up its memory.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from capcast.core.errors import CapcastError
from capcast.sources.pieces import join_pieces, pieces_by_day
from capcast.sources.store.layout import Store
from capcast.sources.store.reading import read_day, read_journals
from capcast.sources.store.writing import write_day


def seal(store: Store, journals: Sequence[Path], *, keep: range | None = None) -> None:
    """`keep` has the days to keep before today. Stopped anywhere, this can simply be run again."""
    with store.writing_days():
        _drop_days(store, keep)  # first, since a full disk may need the room
        failures = []
        for journal in journals:
            try:
                _fold(store, journal)
            except CapcastError as error:  # one damaged day must not hold up the others
                failures.append(error)
        _drop_days(store, keep)
    if failures:
        raise failures[0]


def _fold(store: Store, journal: Path) -> None:
    unsealed, damage = read_journals([journal])
    if unsealed:
        for day, pieces in pieces_by_day(join_pieces(unsealed)).items():
            write_day(store, day, [*read_day(store, day), pieces])
    if damage:
        journal.rename(journal.with_suffix(".damaged"))
    else:
        journal.unlink(missing_ok=True)


def _drop_days(store: Store, keep: range | None) -> None:
    """Old days go only as newer ones take their place, so a wrong clock cannot empty the store."""
    if keep:
        for day in store.days()[: -len(keep)]:
            if day < keep.start:
                store.day_file(day).unlink()


if __name__ == "__main__":
    folder, first_kept, today, *names = sys.argv[1:]
    try:
        finished = [Path(folder, name) for name in names]
        seal(Store.open(folder), finished, keep=range(int(first_kept), int(today)))
    except CapcastError as error:
        sys.exit(str(error))
