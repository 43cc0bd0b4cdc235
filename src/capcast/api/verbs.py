"""A Python verb takes the options of its spec as keywords."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from capcast.core.errors import unknown_name
from capcast.settings.spec import REQUIRED, offer
from capcast.settings.verb import VerbSpec

Parameter = inspect.Parameter


def verb[S: VerbSpec, R](
    spec: type[S], *positional: str
) -> Callable[[Callable[Concatenate[S, ...], R]], Callable[..., R]]:
    """Offer the spec's options in the place of a function's first parameter, and document them."""

    def decorate(run: Callable[Concatenate[S, ...], R]) -> Callable[..., R]:
        written = inspect.signature(run)
        own = dict(list(written.parameters.items())[1:])
        fields = {offer(f).keyword or f.name: f for _, f in spec.flattened() if offer(f).in_python}
        fields = {keyword: each for keyword, each in fields.items() if keyword not in own}

        @wraps(run)
        def call(*values: Any, **given: Any) -> R:
            if len(values) > len(positional):
                if positional != ("source",):
                    raise TypeError(f"{run.__name__}() takes only {positional} by position")
                values = (values,)
            given |= zip(positional, values, strict=False)
            extra = {name: given.pop(name) for name in own if name in given}
            if unknown := [name for name in given if name not in fields]:
                raise unknown_name("option", unknown[0], [*fields, *own])
            return run(spec.of({fields[name].name: v for name, v in given.items()}), **extra)

        parameters = [
            Parameter(
                keyword,
                Parameter.POSITIONAL_OR_KEYWORD
                if keyword in positional
                else Parameter.KEYWORD_ONLY,
                default=None if fields[keyword].default is REQUIRED else fields[keyword].default,
                annotation=fields[keyword].type,
            )
            for keyword in dict.fromkeys([*positional, *fields])
        ]
        vars(call)["__signature__"] = written.replace(parameters=[*parameters, *own.values()])
        lines = [f"{keyword}: {offer(f).help}" for keyword, f in fields.items() if offer(f).help]
        call.__doc__ = "\n".join([inspect.getdoc(run) or "", "", *lines])
        return call

    return decorate
