"""The pyami interface of LCLS, for a run of agaflow that was started with --listen.

pyami.connect("localhost:8080")
spectrum = pyami.Entry("gamma.energy", "TH1F", 2000, 0, 2000, "2<event.fold<9")
spectrum.get()["data"]
"""

from __future__ import annotations

import warnings
from typing import Any

from ._entries import Entry, EntryList
from ._server import Server, current, error, make_current

__all__ = ["Entry", "EntryList", "clear_l3t", "connect", "discovery", "error", "list_env", "set_l3t"]

# A run waits 10 s for its actors to acknowledge a change, and then says which has not.
_L3T_SECONDS = 25


def connect(target: str | int | None = None, cds_interface: object = None, fez_interface: object = None) -> None:
    """Connects to "HOST:PORT", a port on this machine, or a host; by default, to your one run on this machine.

    The interfaces are accepted and not needed. Entries that exist stay with the run that they were made for.
    """
    server = Server.find(target)
    server.call("/api/variables")
    make_current(server)


def discovery() -> list[dict[str, Any]]:
    """Lists the detectors, each with the `det_id` that `Entry` takes."""
    return list(current().call("/api/detectors"))


def list_env() -> list[dict[str, str]]:
    """Lists the scalar variables."""
    return [{"name": name} for name in current().call("/api/variables")]


def set_l3t(filter_string: str, path: object = None) -> None:
    """Sets the filter of the run's l3t actor. No file is written at `path`: the filter is recorded with the run."""
    if not isinstance(filter_string, str):
        raise TypeError(f"a filter is a string, not {filter_string!r}")
    reply = current().call("/api/l3t", {"filter": filter_string}, _L3T_SECONDS, with_token=True)
    if "warning" in reply:
        warnings.warn(reply["warning"], RuntimeWarning, stacklevel=2)


def clear_l3t(path: object = None) -> None:
    """Lets every event pass."""
    set_l3t("", path)
