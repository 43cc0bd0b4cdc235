"""`capcast.whatif`, and its companions that suggest drivers and compare the methods."""

from capcast.api.observing import Evidence
from capcast.api.verbs import verb
from capcast.monotone.methods import fit
from capcast.monotone.response import Response
from capcast.monotone.suggestion import Suggestion
from capcast.settings.whatif import WhatIfSpec
lazy from capcast.evaluation.responses import Comparison, compare


@verb(WhatIfSpec, "source", "response")
def whatif(spec: WhatIfSpec) -> Response:
    """Learn how a response follows its drivers, from any table or history.

    Without drivers, the suggested ones are used, and `observations.notes` says so. `range` holds
    the least and the most that the response can be.
    """
    return fit(Evidence.read(spec).observe(spec), spec.method, neighbours=spec.neighbours)


@verb(WhatIfSpec, "source", "response")
def suggest_drivers(spec: WhatIfSpec) -> Suggestion:
    """The columns that best explain a response, each with its direction."""
    return Evidence.read(spec).suggestion()


@verb(WhatIfSpec, "source", "response")
def compare_methods(
    spec: WhatIfSpec, *, level: float = 0.9, hide_top: str | None = None
) -> Comparison:
    """Score every method on held-out rows, or on the 30% with the most of driver `hide_top`."""
    return compare(Evidence.read(spec).observe(spec), level=level, hide_top=hide_top)
