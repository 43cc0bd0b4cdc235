"""How containers' requests and limits are changed."""

from functools import partial
from typing import Annotated

lazy from pydantic import AfterValidator, Field

from capcast.core.units import parse_quantity
from capcast.settings.spec import Spec, Unfit, option
from capcast.settings.values import Fraction, NewFile, Text, Words, must_be

type Portion = Annotated[Fraction, Field(ge=0, le=1), must_be("a share, such as 20% or 0.2")]
type Cores = Annotated[Text, AfterValidator(_cores), must_be("cores, such as 10m or 0.01")]
type Bytes = Annotated[Text, AfterValidator(_bytes), must_be("a size, such as 32Mi")]

_kubernetes = partial(option, panel="Kubernetes")


class RightsizingSpec(Spec):
    patches: NewFile | None = _kubernetes(
        None, "FOLDER", "Write a patch for each workload.", in_file=False, in_python=False
    )
    min_cpu: Cores = _kubernetes("10m", "CORES", "The smallest CPU request.")
    min_memory: Bytes = _kubernetes("32Mi", "SIZE", "The smallest memory request.")
    min_change: Portion = _kubernetes(0.2, "SHARE", "Keep a size that is off by less.")
    injected: Words = _kubernetes((), "NAME", "A container that no manifest has. Repeatable.")
    max_waste: Portion | None = _kubernetes(
        None, "SHARE", "Exit 3 if more of the requests can be freed.", in_python=False
    )

    def smallest(self, metric: str) -> float:
        return _amount(self.min_memory if metric == "memory" else self.min_cpu)[0]


def _amount(text: str) -> tuple[float, str | None]:
    """In a manifest, `m` is a thousandth of a core."""
    if text.removesuffix("m").isdecimal() and text.endswith("m"):
        return int(text[:-1]) / 1000, "cores"
    return parse_quantity(text)


def _cores(text: str) -> str:
    amount, unit = _amount(text)
    if amount <= 0 or unit not in (None, "cores"):
        raise Unfit
    return text


def _bytes(text: str) -> str:
    amount, unit = _amount(text)
    if amount <= 0 or unit != "bytes":
        raise Unfit
    return text
