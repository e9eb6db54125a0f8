"""Finds a run and its token as `agaflow ctl` does, and talks to its HTTP interface."""

from __future__ import annotations

import ipaddress
import json
import os
import re
import socket
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import Any

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8080
PORTS = 65536
USUAL_SECONDS = 6


class error(RuntimeError):
    """Whatever fails, but for an argument of the wrong type."""


def _local_listeners() -> list[dict[str, Any]]:
    """This user's runs on this machine. A home folder may be shared by many machines."""
    cache = os.environ.get("AGAFLOW_CACHE") or Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "agaflow"
    )
    listeners = []
    for note in Path(cache, "listeners").glob("*.json"):
        if re.sub(r"-\d+-\d+\.json$", "", note.name) != socket.gethostname():
            continue
        # A run that was killed leaves its note behind.
        with suppress(OSError):
            listener = json.loads(note.read_text())
            os.kill(listener["pid"], 0)
            listeners.append(listener)
    return listeners


def _is_loopback(host: str) -> bool:
    return re.fullmatch(r"localhost|127(\.\d+){3}|::1", host, re.IGNORECASE) is not None


def _split(target: str | int | None) -> tuple[str | None, int | None]:
    """The host and the port, as far as they are given."""
    if target is None:
        return None, None
    if isinstance(target, int) and PORTS <= target < 2**32:
        return str(ipaddress.IPv4Address(target)), None
    if not isinstance(target, (str, int)):
        raise TypeError(f'connect takes "HOST:PORT", not {target!r}')
    match = re.fullmatch(r"(\d+)|(?:(\w[\w.-]*)|\[([\da-fA-F:.]+)\])?(?::(\d+))?", str(target).strip(), re.ASCII)
    if not match or not any(match.groups()) or int(match[1] or match[4] or 0) >= PORTS:
        raise error(f"{target!r} is not an address: write HOST:PORT, or a port alone")
    port = match[1] or match[4]
    return match[2] or match[3] or LOOPBACK, int(port) if port else None


@dataclass(frozen=True)
class Server:
    host: str
    port: int

    @staticmethod
    def find(target: str | int | None) -> Server:
        host, port = _split(target)
        own = [
            Server(listener["hostname"], listener["port"])
            for listener in _local_listeners()
            if port in (None, listener["port"])
            and (host in (None, listener["hostname"]) or (host == "localhost" and _is_loopback(listener["hostname"])))
        ]
        if len(own) > 1:
            raise error(f"several runs are listening: choose among {', '.join(map(str, own))}")
        if own:
            return own[0]
        if host is None:
            raise error("no run of yours listens on this machine: start one with --listen, or give HOST:PORT")
        return Server(host, USUAL_PORT if port is None else port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def call(self, path: str, body: object = None, seconds: float = USUAL_SECONDS, with_token: bool = False) -> Any:
        """Sends `body` if there is one, else only reads."""
        reply, response = self.hold(path, body, seconds, with_token)
        with closing(response):
            return reply

    def hold(
        self, path: str, body: object = None, seconds: float = USUAL_SECONDS, with_token: bool = False
    ) -> tuple[Any, HTTPResponse]:
        """Returns the first line of the answer, and the response, whose closing ends the connection."""
        headers = {"Connection": "close", **({"Authorization": f"Bearer {self._token()}"} if with_token else {})}
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        connection = HTTPConnection(self.host, self.port, timeout=seconds)
        try:
            connection.request(method, path, content, headers)
            response = connection.getresponse()
            reply = json.loads(response.readline())
        except socket.timeout:
            raise error(f"the run at {self} has not answered within {seconds:g} s") from None
        except (OSError, HTTPException, ValueError) as cause:
            raise error(f"no run answers at {self}: {cause}") from None
        finally:
            # The response has a hold of its own on the socket. Closing the whole connection would close that too.
            if connection.sock:
                connection.sock.close()
        refusal = reply.get("error") if isinstance(reply, dict) else None
        if refusal or response.status != 200:
            response.close()
            raise error(refusal or f"no run answers at {self}")
        return reply, response

    def _token(self) -> str:
        """A run's own token goes to its own address alone."""
        for listener in _local_listeners():
            if (listener["hostname"], listener["port"]) == (self.host, self.port):
                return str(listener["token"])
        return os.environ.get("AGAFLOW_TOKEN", "")


_current: Server | None = None


def make_current(server: Server) -> None:
    global _current
    _current = server


def current() -> Server:
    if _current is None:
        raise error("call pyami.connect first")
    return _current
