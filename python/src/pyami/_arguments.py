"""Turns the arguments of an Entry into what the run is sent."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

from ._server import error


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a string, not {value!r}")
    return value


def _limit(value: Any) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"expected a number, not {value!r}")
    if not math.isfinite(value):
        raise error(f"a histogram cannot have the limit {value}")
    return float(value)


# What follows the name and the type.
_PARAMETERS: dict[str, dict[str, Callable[[Any], object]]] = {
    "Scalar": {},
    "TH1F": {"nbins": operator.index, "xlo": _limit, "xhi": _limit},
    "Scan": {"xname": _text, "nbins": operator.index},
}


def _of_variable(name: str, rest: list[Any]) -> dict[str, object]:
    is_filter = len(rest) == 1 and isinstance(rest[0], str) and not rest[0].isalnum()
    kind = "Scalar" if is_filter or not rest else _text(rest.pop(0))
    if kind not in _PARAMETERS:
        raise error(f"an entry's type is one of {', '.join(_PARAMETERS)}, not {kind!r}")
    parameters = _PARAMETERS[kind]
    if not 0 <= len(rest) - len(parameters) <= 1:
        raise TypeError(f"expected Entry({', '.join(['name', repr(kind), *parameters])}[, filter])")
    given = {key: read(value) for (key, read), value in zip({**parameters, "filter": _text}.items(), rest)}
    return {"type": kind, "name": name, **given}


def _of_detector(numbers: list[Any]) -> dict[str, object]:
    filter_string = numbers.pop() if isinstance(numbers[-1], str) else ""
    if len(numbers) > 3:
        raise TypeError("expected Entry(det_id[, channel[, events]][, filter])")
    det_id, channel, events = (*map(operator.index, numbers), 0, 0)[:3]
    return {"type": "detector", "det_id": det_id, "channel": channel, "events": events, "filter": filter_string}


def request_of(arguments: Sequence[Any]) -> dict[str, object]:
    if not arguments:
        raise TypeError("an entry needs a variable's name or a detector's id")
    first, *rest = arguments
    return _of_variable(first, rest) if isinstance(first, str) else _of_detector(list(arguments))
