"""The time zone whose days and weeks this computer's load follows."""

import os
from pathlib import Path
from zoneinfo import available_timezones

from capcast.core.errors import unknown_name


def local_zone(name: str | None) -> str:
    """An IANA name: the one given, or this computer's own, or else UTC."""
    zones = {zone.lower(): zone for zone in available_timezones() - {"localtime", "Factory"}}
    if name is None:
        return zones.get(_setting().lower(), "UTC").replace("Etc/UTC", "UTC")
    if name.lower() not in zones:
        raise unknown_name("time zone", name, sorted(zones.values()))
    return zones[name.lower()]


def _setting() -> str:
    setting = os.environ.get("TZ", "").removeprefix(":") or "/etc/localtime"
    if Path(setting).is_symlink():
        setting = str(Path(setting).readlink())
    return setting.rpartition("zoneinfo/")[2]
