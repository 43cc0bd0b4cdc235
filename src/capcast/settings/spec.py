"""A spec is a frozen dataclass whose fields are options. Pydantic checks each value that is given.

Nothing here imports pydantic until there is a value to check, so `--help` does not wait for it.
"""

from collections.abc import Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, dataclass_transform

lazy import pydantic

from capcast.core.errors import CapcastError, located, unknown_name

REQUIRED: Any = MISSING


@dataclass(frozen=True)
class Option:
    """How a field is offered. One without `help` is not on the command line."""

    metavar: str | None = None
    help: str | None = None
    panel: str | None = None  # its heading in the help
    flags: tuple[str, ...] = ()  # if not the field's name
    keyword: str | None = None  # in Python, if not the field's name
    in_python: bool = True
    in_file: bool = True
    adds: bool = False  # what is typed adds to the file's list, and does not replace it
    writes: bool = False  # it names a file to write


def option(default: Any, metavar: str | None = None, help: str | None = None, **how: Any) -> Any:
    """A spec's field. The keywords are those of `Option`; `secret=True` hides it from `repr`."""
    secret = how.pop("secret", False)
    return field(default=default, repr=not secret, metadata={Option: Option(metavar, help, **how)})


def output(metavar: str, help: str, panel: str | None = None) -> Any:
    """A file that a command writes. A settings file that merely lies about cannot name one."""
    return option(None, metavar, help, panel=panel, writes=True, in_python=False, in_file=False)


def offer(each: Field[Any]) -> Option:
    return each.metadata.get(Option) or Option()


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class Unfit(Exception):
    """A value is not of its type. The message says what it must be."""


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Spec:
    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, init=False, kw_only=True)

    def __init__(self, file: Path | None = None, /, **given: Any) -> None:
        """With a `file`, the values are a table of it, and their paths count from its folder."""
        values = self.checked(given, file)
        for name, each in self.fields().items():
            if values.setdefault(name, each.default) is REQUIRED:
                raise CapcastError(f"add the key {name!r}" if file else f"add {flag(name)}")
        vars(self).update(values)
        self.check()

    def check(self) -> None:
        """Refuse options that contradict each other."""

    @property
    def given(self) -> dict[str, Any]:
        """The fields that are not at their default."""
        own = vars(self)
        return {n: own[n] for n, each in self.fields().items() if own[n] is not each.default}

    def picked(self, *names: str) -> dict[str, Any]:
        return {name: vars(self)[name] for name in names}

    @classmethod
    def fields(cls) -> dict[str, Field[Any]]:
        return {each.name: each for each in fields(cls)}  # type: ignore[arg-type]

    @classmethod
    def checked(cls, given: Mapping[str, Any], file: Path | None = None) -> dict[str, Any]:
        """The values in their fields' types. None is as if it were not given."""
        known = {n: each for n, each in cls.fields().items() if offer(each).in_file or not file}
        values = {}
        for name, value in given.items():
            if name not in known:
                raise unknown_name("key" if file else "option", name, known)
            if value is known[name].default:
                values[name] = value
            elif value is not None:
                place = name if file else next(iter(offer(known[name]).flags), flag(name))
                values[name] = _validated(known[name].type, value, place, file)
        return values

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        """As the type of a field, a spec is given ready made or as a table."""
        return pydantic.PlainValidator(cls._nested).__get_pydantic_core_schema__(Any, handler)

    @classmethod
    def _nested(cls, value: Any, info: Any) -> Spec:
        if not isinstance(value, cls | Mapping):
            raise Unfit("a table")
        return cls(info.context, **value) if isinstance(value, Mapping) else value


def _validated(kind: Any, value: Any, place: str, file: Path | None) -> Any:
    try:
        with located(place):
            return _adapter(kind).validate_python(value, context=file)
    except Unfit as expected:
        raise CapcastError(f"{place} must be {expected}, not {value!r:.80}") from None
    except pydantic.ValidationError as error:
        raise CapcastError(f"{place}: {error.errors()[0]['msg'].lower()}") from None


@cache
def _adapter(kind: Any) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(kind)
