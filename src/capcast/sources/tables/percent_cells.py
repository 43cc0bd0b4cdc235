"""A workbook's cells that show as 45% hold 0.45. Only their style says that they are shares."""

import io
import re
import zipfile
from xml.etree import ElementTree

_STYLES = "xl/styles.xml"
_BUILT_IN = ("9", "10")  # 0% and 0.00%
_LITERAL = r'"[^"]*"|[\\_*].'  # a percent sign in these is printed, but does not scale
_NUMBER_CELL = (
    r'<(?P<ns>(?:\w+:)?)c(?P<facts> [^>]*\bs="(?:{styles})"[^>]*(?<!/))>'
    r"\s*(?:<(?P=ns)f\b[^<]*(?:</(?P=ns)f>)?)?\s*"
    r"<(?P=ns)v>(?P<number>-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)<"
)


def with_percents_as_text(workbook: bytes) -> bytes:
    """The same workbook, with each such cell holding the text that it shows."""
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        styles = _percent_styles(archive.read(_STYLES)) if _STYLES in archive.namelist() else []
        if not styles:
            return workbook
        cell = re.compile(_NUMBER_CELL.format(styles="|".join(styles)).encode())
        with zipfile.ZipFile(rewritten := io.BytesIO(), "w") as copy:
            for name in dict.fromkeys(archive.namelist()):
                xml = archive.read(name)
                is_sheet = name.startswith("xl/worksheets/")
                copy.writestr(name, cell.sub(_as_text, xml) if is_sheet else xml)
    return rewritten.getvalue()


def _percent_styles(xml: bytes) -> list[str]:
    styles = ElementTree.fromstring(xml)
    formats = {
        each.get("numFmtId"): "%" in re.sub(_LITERAL, "", each.get("formatCode", ""))
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return [str(at) for at, number in enumerate(used) if formats.get(number, number in _BUILT_IN)]


def _as_text(cell: re.Match[bytes]) -> bytes:
    facts = re.sub(rb' t="n"', b"", cell["facts"])
    if b' t="' in facts:  # the number stands for a text, or for true or false
        return cell[0]
    percent = 100 * float(cell["number"])
    return b'<%sc%s t="str"><%sv>%.12g%%<' % (cell["ns"], facts, cell["ns"], percent)
