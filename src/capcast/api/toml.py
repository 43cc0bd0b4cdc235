"""A TOML file, read strictly: each key is known and each value of its kind."""

import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

from capcast.core.errors import CapcastError, unknown_name, unreadable


@dataclass(frozen=True)
class Section:
    values: dict[str, Any]
    place: str  # for messages

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls(tomllib.loads(path.read_text(encoding="utf-8-sig")), str(path))
        except OSError as error:
            raise unreadable(path, error) from None
        except UnicodeDecodeError:
            raise CapcastError(f"{path}: is not UTF-8; save it as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise CapcastError(f"{path}: is not valid TOML: {error}") from None

    @contextmanager
    def reading(self, keys: Iterable[str] | None = None) -> Iterator[Self]:
        """Refuse any other key, and name this place in any error."""
        known = list(self.values if keys is None else keys)
        try:
            for key in self.values:
                if key not in known:
                    raise unknown_name("key", key, known)
            yield self
        except CapcastError as error:
            if str(error).startswith(self.place):
                raise
            raise CapcastError(f"{self.place}: {error}") from None

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self.values:
                raise CapcastError(f"add the key {key!r}")

    def text(self, key: str) -> str | None:
        """A number or a date may stand without quotes."""
        value = self._of_kind(key, (str, int, float, date), "text in quotes")
        return None if value is None else str(value)

    def texts(self, key: str) -> tuple[str, ...]:
        """One text, or a list of them."""
        value = self.values.get(key, [])
        items = value if isinstance(value, list) else [value]
        return tuple(Section({key: item}, self.place).text(key) or "" for item in items)

    def number(self, key: str) -> float | None:
        return self._of_kind(key, (int, float), "a number")

    def whole(self, key: str) -> int | None:
        return self._of_kind(key, (int,), "a whole number")

    def section(self, key: str) -> Section:
        values = self._of_kind(key, (dict,), f"a table, such as [{key}]")
        return Section(values or {}, f"{self.place}, [{key}]")

    def sections(self, key: str) -> list[Section]:
        items = self._of_kind(key, (list,), f"a list of tables, each headed [[{key}]]") or []
        return [
            Section(Section({key: item}, "").section(key).values, f"{self.place}, {key} {number}")
            for number, item in enumerate(items, start=1)
        ]

    def _of_kind(self, key: str, kinds: tuple[type, ...], wanted: str) -> Any:
        value = self.values.get(key)
        if value is not None and (not isinstance(value, kinds) or isinstance(value, bool)):
            raise CapcastError(f"{key} must be {wanted}")
        return value
