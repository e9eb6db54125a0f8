"""Finds the agaflow command."""

from __future__ import annotations

import json
import os
import shlex
import shutil
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

VARIABLE = "AGAFLOW_PROGRAM"
MAIN = "runtime/cli/main.ts"


class AgaflowError(Exception):
    """The command was not found, or it refused the input."""


def _installed_from() -> Path | None:
    """The folder above the one from which pip installed this package."""
    try:
        origin = metadata.distribution("agaflow").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None
    url = urlsplit(json.loads(origin or "{}").get("url", ""))
    return Path(url2pathname(url.path)).parent if url.scheme == "file" else None


def _of_clone(root: Path | None) -> list[str] | None:
    if root is None or not (root / MAIN).is_file():
        return None
    run = ["run", "-A", "--quiet", "--config", str(root / "deno.json"), str(root / MAIN)]
    deno = next(root.glob("node_modules/@deno/*/deno"), None) or shutil.which("deno")
    if deno:
        return [str(deno), *run]
    npx = shutil.which("npx")
    return [npx, "-y", "deno", *run] if npx else None


def find_command() -> list[str]:
    named = os.environ.get(VARIABLE, "")
    if words := [named] if os.path.exists(named) else shlex.split(named):
        if command := _of_clone(Path(words[0]).absolute()):
            return command
        if not shutil.which(words[0]):
            raise AgaflowError(f"{VARIABLE} names {words[0]}, which is neither a program nor a clone that Deno can run")
        return words
    installed = shutil.which("agaflow")
    around = Path(__file__).resolve().parent.parent.parent.parent
    command = _of_clone(around) or ([installed] if installed else _of_clone(_installed_from()))
    if not command:
        raise AgaflowError(
            "the agaflow command was not found. Install it with npm so that it is on PATH, "
            f"or set {VARIABLE} to it or to a clone. A clone needs deno or npx on PATH."
        )
    return command
