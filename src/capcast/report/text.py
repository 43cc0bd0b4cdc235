"""Names from outside, made safe to show."""


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal or break a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
