"""Entries. The run keeps one for as long as the connection that made it is open."""

from __future__ import annotations

import time
import weakref
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from ._arguments import request_of
from ._server import current, error

Result = dict[str, Any]
Data = TypeVar("Data")

_POLL_SECONDS = 0.05
# The run gives up on its threads first, and can then say whose they are.
_GRACE_SECONDS = 1.5
_FLOATS = ("time", "mean", "rms", "xlow", "xhigh", "offset", "data", "xbins", "ysum", "y2sum")


def _floats(value: Any) -> Any:
    """JSON has one kind of number, and null for a sum that has overflowed."""
    if isinstance(value, list):
        return [_floats(item) for item in value]
    return float("nan" if value is None else value)


class _Accumulation(Generic[Data]):
    source: str
    """The actor whose output is read."""

    def __init__(self, arguments: Sequence[Sequence[Any]]) -> None:
        body = {"entries": [request_of(each) for each in arguments]}
        self._server = current()
        granted, lease = self._server.hold("/api/entries", body)
        weakref.finalize(self, lease.close)
        self._id, self.source = granted["id"], granted["source"]
        self._pushing = False
        self._events_pushed = 0

    def get(self, seconds: float = 2) -> Data:
        """Returns what has been accumulated since the entry was made or cleared."""
        return self._present(self._read(seconds))

    def clear(self) -> None:
        """Starts afresh, and returns when every thread of the run has."""
        self._server.call("/api/entries/clear", {"id": self._id})
        self._events_pushed = 0

    def pstart(self) -> None:
        """Begins push mode."""
        self._pushing, self._events_pushed = True, 0

    def pstop(self) -> None:
        """Ends push mode. Accumulation goes on."""
        self._pushing = False

    def pget(self, seconds: float = 2) -> Data:
        """Like `get`, but waits until events have come since the last `pget`."""
        deadline = time.monotonic() + seconds
        while self._pushing:
            reading = self._read(max(0, deadline - time.monotonic()))
            if reading["events"] != self._events_pushed:
                self._events_pushed = reading["events"]
                return self._present(reading)
            if time.monotonic() >= deadline:
                raise error(f"no event has come from {self.source} within {seconds:g} s")
            time.sleep(_POLL_SECONDS)
        raise error("pget needs push mode: call pstart first")

    def _read(self, seconds: float) -> Any:
        body = {"id": self._id, "seconds": float(seconds)}
        return self._server.call("/api/entries/get", body, seconds + _GRACE_SECONDS)

    def _present(self, reading: Any) -> Data:
        return self._shape(
            [
                {key: _floats(value) if key in _FLOATS else value for key, value in result.items()}
                for result in reading["results"]
            ]
        )

    def _shape(self, results: list[Result]) -> Data:
        raise NotImplementedError


class Entry(_Accumulation[Result]):
    """Accumulates from now until the object is dropped. Each form takes a filter as a last argument.

    Entry(name) or Entry(name, "Scalar")
    Entry(name, "TH1F", nbins, xlo, xhi)
    Entry(name, "Scan", xname, nbins)
    Entry(det_id[, channel[, events]])
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__([arguments])

    def _shape(self, results: list[Result]) -> Result:
        return results[0]


class EntryList(_Accumulation[list[Result]]):
    """Entries that see the same events. Each item is a tuple of the arguments of an `Entry`."""

    def __init__(self, items: list[Any]) -> None:
        if not isinstance(items, (list, tuple)):
            raise error(f"EntryList takes a list, not {items!r}")
        super().__init__([item if isinstance(item, (list, tuple)) else (item,) for item in items])

    def _shape(self, results: list[Result]) -> list[Result]:
        return results
