"""What all verbs' specs share: how capcast.toml and the typed options fill one together."""

from collections.abc import Iterator, Mapping
from dataclasses import Field, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self
lazy import tomllib

from capcast.core.errors import CapcastError, located, unknown_name, unreadable
from capcast.settings.spec import Spec, offer, option
from capcast.settings.values import FileName, one_or_more
lazy from capcast.settings.plan import PlanSpec

CONFIG = "capcast.toml"
TABLES = ("forecast", "whatif", "place", "cpus", "backtest", "commit", "collect", "serve")


@dataclass(frozen=True)
class FromFile:
    """The entries of lists that capcast.toml gave."""

    entries: tuple[Any, ...] = ()
    lenient: bool = False  # other series were read than the file had in mind


class VerbSpec(Spec):
    """The file's top level is the plan's. Another verb has a table, and shares some of the top."""

    table: ClassVar[str | None] = None
    shared: ClassVar[tuple[str, ...] | None] = ()  # None is all of it

    config: FileName | None = option(None, "FILE", f"Settings (./{CONFIG}).", in_file=False)
    from_file: Any = option(FromFile(), in_file=False, in_python=False)

    @classmethod
    def flattened(cls) -> Iterator[tuple[str, Field[Any]]]:
        """Each option after the name of its group, which is empty for the verb's own."""
        own = cls.fields()
        yield from (("", each) for each in own.values())
        for name, each in own.items():
            if isinstance(each.default, Spec):
                yield from ((name, member) for member in each.default.fields().values())

    @classmethod
    def of(cls, typed: Mapping[str, Any], *, found: Path | None = None) -> Self:
        """From options by their fields' names, over the file that they name or that was found."""
        given = cls.checked(cls.respelt(cls._grouped(typed), None))
        if not (name := given.get("config") or found):
            return cls(**given)
        file = Path(name).expanduser()
        with located(str(file)):
            kept = cls._kept(_load(file), file)
        if not ("config" in given or cls.shared is None) and _are_others(given, kept):
            kept = {key: value for key, value in kept.items() if key not in ("sources", "read")}
        if not (kept or given.get("config")):
            return cls(**given)

        own, entries, merged = cls.fields(), [], kept | given
        for key, value in kept.items():
            if offer(own[key]).adds:
                entries += value
                merged[key] = value + given.get(key, ())
            elif isinstance(value, Spec) and key in given:
                merged[key] = replace(value, **given[key].given)  # type: ignore[type-var]
        elsewhere = "sources" in given and ("sources" in kept or "config" not in given)
        narrowed = "read" in given and bool(given["read"].host or given["read"].metric)
        if elsewhere and "read" in kept:
            merged["read"] = merged["read"].suiting(given["sources"], given.get("read"))
        if "sources" in kept and given.keys().isdisjoint(("sources", "config")):
            read = merged.get("read", own["read"].default)  # nobody chose this file's servers
            merged["read"] = replace(read, withhold_credentials=True)
        merged |= {
            "config": str(file),
            "from_file": FromFile(tuple(entries), elsewhere or narrowed),
        }
        return cls(**merged)

    @classmethod
    def respelt(cls, given: dict[str, Any], file: Path | None) -> dict[str, Any]:
        """The options as fields take them, for a spec that lets some be written in other ways."""
        return given

    @property
    def inputs(self) -> list[str | Path]:
        """Whatever may name a file that is read."""
        read = [
            vars(getattr(self, group) if group else self)[each.name]
            for group, each in self.flattened()
            if not offer(each).writes
        ]
        named = [v for value in read for v in one_or_more(value) if isinstance(v, str | Path)]
        return named + [name[1:] for name in named if isinstance(name, str) and name[:1] == "@"]

    @property
    def outputs(self) -> dict[str, Path]:
        return {n: path for n, path in self.given.items() if offer(self.fields()[n]).writes}

    @classmethod
    def _grouped(cls, typed: Mapping[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in typed.items() if value is not None}
        for group, each in cls.flattened():
            if group and each.name in given:
                members = given.get(group, cls.fields()[group].default)
                given[group] = replace(members, **{each.name: given.pop(each.name)})
        return given

    @classmethod
    def _kept(cls, document: dict[str, Any], file: Path) -> dict[str, Any]:
        keys = [name for name, each in PlanSpec.fields().items() if offer(each).in_file]
        known = [*keys, "metrics", *TABLES]
        for key in document:
            if key not in known:
                raise unknown_name("key", key, known)
        shared = document.keys() - TABLES if cls.shared is None else cls.shared
        top = {key: value for key, value in document.items() if key in shared}
        kept = cls.checked(cls.respelt(top, file), file)
        if not isinstance(table := document.get(cls.table or "", {}), dict):
            raise CapcastError(f"{cls.table} must be a table, headed [{cls.table}]")
        with located(f"[{cls.table}]"):
            own = cls.checked(cls.respelt(table, file), file)
        return kept | {
            key: kept.get(key, ()) + value if offer(cls.fields()[key]).adds else value
            for key, value in own.items()
        }


def _are_others(given: dict[str, Any], kept: dict[str, Any]) -> bool:
    """Whether sources were typed that are not the file's own, which its `[read]` is about."""
    own = {Path(source).absolute() for source in kept.get("sources", ())}
    return bool(own) and any(Path(s).absolute() not in own for s in given.get("sources", ()))


def _load(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise unreadable(file, error) from None
    except UnicodeDecodeError:
        raise CapcastError("is not UTF-8; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise CapcastError(f"is not valid TOML: {error}") from None
