"""What must be done to a workbook's XML before its sheets are loaded."""

import io
import re
import zipfile
from xml.etree import ElementTree

import polars as pl

from capcast.sources import limits
from capcast.sources.files import File
from capcast.sources.tables.table import NotHistory

_CURE = "delete the cells far from the table, or save it as CSV"
_ADDRESS = re.compile(rb'(?<=\sr=")([A-Za-z]+)(\d+)(?=")')
_FILLED_CELL = r'<(?:\w+:)?c\b[^>]*\br="[A-Za-z]+\d+"(?:[^>]*[^/>])?>'
_STYLES = "xl/styles.xml"
_BUILT_IN = ("9", "10")  # 0% and 0.00%
_LITERAL = r'"[^"]*"|[\\_*].'  # a percent sign in these is printed, but does not scale
_NUMBER_CELL = (
    r'<(?P<ns>(?:\w+:)?)c(?P<facts> [^>]*\bs="(?:{styles})"[^>]*(?<!/))>'
    r"\s*(?:<(?P=ns)f\b[^<]*(?:</(?P=ns)f>)?)?\s*"
    r"<(?P=ns)v>(?P<number>-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)<"
)


def prepared(file: File) -> bytes:
    """The workbook with percentages as text and no wide empty spaces, unless it is too large."""
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        members = dict.fromkeys(archive.namelist())
        if "xl/workbook.xml" not in members:
            raise NotHistory(f"{file.name}: is an archive but no xlsx workbook; unpack it first")
        limit = min(limits.unpacked_limit(len(file.data)), limits.MAX_WORKBOOK)
        size = sum(member.file_size for member in archive.infolist())
        limits.refuse_over(limit, size, "bytes unpacked", file.name, "save it as CSV")

        styles = _percent_styles(archive.read(_STYLES)) if _STYLES in members else []
        percent = re.compile(_NUMBER_CELL.format(styles="|".join(styles)).encode())
        changed: dict[str, bytes] = {}
        for name in (name for name in members if name.startswith("xl/worksheets/")):
            xml = _compact(original := archive.read(name), file.name)
            if (xml := percent.sub(_as_text, xml) if styles else xml) != original:
                changed[name] = xml
        if not changed:
            return file.data
        with zipfile.ZipFile(rewritten := io.BytesIO(), "w") as copy:
            for name in members:
                copy.writestr(name, changed.pop(name, b"") or archive.read(name))
    return rewritten.getvalue()


def _compact(xml: bytes, name: str) -> bytes:
    """A sheet is loaded as a full rectangle, so one far cell can fill the memory. Move it near."""
    cells = pl.Series([xml.decode(errors="replace")]).str.extract_all(_FILLED_CELL).explode()
    found = cells.drop_nulls().str.extract_groups(r'\br="([A-Za-z]+)(\d+)"').struct.unnest()
    columns = sorted(found["1"].str.to_uppercase().unique(), key=_number)
    rows = found["2"].str.head(12).cast(pl.Int64).unique().sort().to_list()
    area = _number(columns[-1]) * rows[-1] if rows else 0
    limits.refuse_over(limits.MAX_SHEET_CELLS, area, "cells", name, _CURE)
    most = max(limits.FREE_SHEET_CELLS, limits.MAX_SHEET_SPREAD * found.height)
    if area <= most:
        return xml
    limits.refuse_over(most, len(columns) * len(rows), "cells", name, _CURE)
    letters = {old.encode(): _letters(new) for new, old in enumerate(columns, 1)}
    numbers = {old: new for new, old in enumerate(rows, 1)}
    return _ADDRESS.sub(
        lambda at: b"%s%d" % (letters.get(at[1].upper(), b"A"), numbers.get(int(at[2][:12]), 1)),
        xml,
    )


def _number(letters: str) -> int:
    return sum((ord(c) - 64) * 26**power for power, c in enumerate(letters[:-9:-1]))


def _letters(number: int) -> bytes:
    before, last = divmod(number - 1, 26)
    return (_letters(before) if before else b"") + bytes([65 + last])


def _percent_styles(xml: bytes) -> list[str]:
    styles = ElementTree.fromstring(xml)
    formats = {
        each.get("numFmtId"): "%" in re.sub(_LITERAL, "", each.get("formatCode", ""))
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return [str(at) for at, number in enumerate(used) if formats.get(number, number in _BUILT_IN)]


def _as_text(cell: re.Match[bytes]) -> bytes:
    """A cell that shows 45% holds 0.45, and only its style tells."""
    facts = re.sub(rb' t="n"', b"", cell["facts"])
    if b' t="' in facts:  # the number stands for a text, or for true or false
        return cell[0]
    percent = 100 * float(cell["number"])
    return b'<%sc%s t="str"><%sv>%.12g%%<' % (cell["ns"], facts, cell["ns"], percent)
