"""The types of options. Each takes a value as TOML, the command line or Python gives it."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

lazy from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, WrapValidator

from capcast.core.errors import CapcastError, located
from capcast.core.time.durations import Duration, parse_duration
from capcast.core.units import parse_fraction
from capcast.settings.spec import Spec, Unfit

type Text = Annotated[str, BeforeValidator(_text), must_be("text")]
type Texts = Annotated[tuple[Text, ...], BeforeValidator(listed)]
type Words = Annotated[Texts, AfterValidator(_split)]  # a comma parts them too
type Switch = Annotated[bool, must_be("true or false")]
type Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(str)]
type Whole = Annotated[int, BeforeValidator(str)]
type Count = Annotated[Whole, Field(ge=0), must_be("a whole number, 0 or more")]
type Fraction = Annotated[float, BeforeValidator(parse_fraction)]
type Risk = Annotated[
    Fraction, Field(gt=0, le=0.5), must_be("a fraction above 0 and at most 0.5, such as 0.05")
]
type Share = Annotated[
    Fraction, Field(gt=0, le=1), must_be("a share up to 100%, such as 80% or 0.8")
]
type Level = Annotated[
    Fraction, Field(gt=0, lt=1), must_be("a fraction between 0 and 1, such as 0.9")
]
type Length = Annotated[Duration, WrapValidator(_length)]
type Date = Annotated[str | datetime | date, BeforeValidator(_date), must_be("a date")]
type DateOrLength = Annotated[str | datetime | date | timedelta, BeforeValidator(_date)]
type FileName = Annotated[Text, AfterValidator(_beside_the_file)]
type NewFile = Annotated[Path, must_be("a file's name")]
type Source = Annotated[Any, AfterValidator(_source)]  # a path or URL, a frame, or a History
type Sources = Annotated[tuple[Source, ...], BeforeValidator(one_or_more)]


def must_be(expected: str) -> Any:
    """Words any failure of the checks that stand before it in a type."""

    def validate(value: Any, check: Callable[[Any], Any]) -> Any:
        try:
            return check(value)
        except ValidationError, CapcastError, Unfit:
            raise Unfit(expected) from None

    return WrapValidator(validate)


def entries(kind: type[Spec], key: str, parse: Callable[[str], Spec]) -> Any:
    """Reads a list whose items are tables headed `[[key]]`, or texts as an option takes them."""

    def validate(given: Any, info: Any) -> Iterable[Any]:
        if isinstance(given, Mapping) and info.context:
            raise Unfit(f"a list of tables, each headed [[{key}]]")
        for number, item in enumerate(one_or_more(given), start=1):
            if isinstance(item, Mapping):
                with located(f"{key} {number}"):
                    yield kind(info.context, **item)
            else:
                yield parse(item) if isinstance(item, str) else item

    return BeforeValidator(lambda given, info: tuple(validate(given, info)))


def one_or_more(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, list | tuple) else (given,)


def listed(given: Any, between: str = "=") -> tuple[Any, ...]:
    """One value or several. A mapping gives `KEY=VALUE` for each of its items."""
    if isinstance(given, Mapping):
        return tuple(f"{key}{between}{value}" for key, value in given.items())
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def _text(value: Any) -> Any:
    """In TOML, a number or a date may stand without quotes."""
    is_plain = isinstance(value, int | float | date | PathLike) and not isinstance(value, bool)
    return str(value) if is_plain else value


def _split(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word.strip() for text in texts for word in text.split(","))


def _length(value: Any, _: Any) -> Duration:
    parse_duration(value)
    return value


def _date(value: Any) -> Any:
    return value if isinstance(value, date | timedelta) else str(value)


def _beside_the_file(name: str, info: Any) -> str:
    if info.context is None or name == "-" or "://" in name:
        return name
    return str(info.context.parent / Path(name).expanduser())


def _source(value: Any, info: Any) -> Any:
    if info.context and not isinstance(value, str):
        raise Unfit("a file's name in quotes")
    return _beside_the_file(value, info) if info.context else value
