"""What readers say about the lines, samples and files that they leave out."""

from collections.abc import Iterable, Sequence

from capcast.core.errors import CapcastError
from capcast.core.wording import and_more, counted, first_few
from capcast.sources.files import File


def damage_notes(name: str, lines: Iterable[int]) -> list[str]:
    """The note, if any is due, for a file's skipped lines. Lines count from 0."""
    numbers = [line + 1 for line in sorted(set(lines))]
    if len(numbers) <= 1:
        return [f"{name}: skipped damaged line {number}" for number in numbers]
    return [f"{name}: skipped {len(numbers):,} damaged lines: {first_few(numbers, 10)}"]


def impossible_notes(name: str, count: int) -> list[str]:
    """The note, if any is due, for samples that were dropped as impossible."""
    return [f"{name}: dropped {counted(count, 'impossible sample')}"] if count else []


def passed_over(error: CapcastError) -> str:
    """The note for a file or sheet that holds no history: the refusal without its cure."""
    return f"passed over {str(error).partition('; ')[0]}"


def no_samples(files: Sequence[File], notes: Sequence[str]) -> CapcastError:
    """The refusal of files that gave nothing, with the first note as its cause."""
    name = and_more(file.name for file in files)
    cause = notes[0].removeprefix(f"{name}: ") if notes else "it has no rows of measurements"
    return CapcastError(f"{name}: no samples: {cause}")
