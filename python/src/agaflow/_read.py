"""Runs `agaflow adf cat`, and takes Arrow's record batches from its output."""

from __future__ import annotations

import os
import subprocess
import tempfile
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, Literal, Union

import pyarrow

from ._batch import Batch
from ._program import AgaflowError, find_command

PathName = Union[str, "os.PathLike[str]"]
Names = Union[str, Iterable[str], None]
WARNING = "warning: "


def _record_batches(command: list[str]) -> Generator[pyarrow.RecordBatch, None, None]:
    with tempfile.TemporaryFile("w+", errors="replace") as messages:
        process: subprocess.Popen[Any] = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=messages,
            env={**os.environ, "NO_COLOR": "1", "DENO_NO_UPDATE_CHECK": "1"},
        )
        output: Any = process.stdout
        fault = None
        try:
            # A new stream starts where a new type of frame adds columns.
            while output.peek(1):
                yield from pyarrow.ipc.open_stream(output)
            process.wait()
        except (pyarrow.ArrowException, OSError) as error:
            fault = f"its output is cut short, or is not Arrow: {error}"
        finally:
            process.terminate()
            output.close()
            process.wait()
        messages.seek(0)
        lines = messages.read().splitlines()
    for line in lines:
        if line.startswith(WARNING):
            warnings.warn(line.removeprefix(WARNING), stacklevel=3)
    if fault or process.returncode != 0:
        told = "\n".join(line.removeprefix("error: ") for line in lines if not line.startswith(WARNING))
        raise AgaflowError(
            told or f"{command[0]} ended with status {process.returncode}; {fault or 'it gave no reason'}"
        )


def _resized(batches: Iterator[pyarrow.RecordBatch], size: int) -> Iterator[pyarrow.RecordBatch]:
    held: list[pyarrow.RecordBatch] = []
    count = 0

    def joined() -> Iterator[pyarrow.RecordBatch]:
        nonlocal count
        parts, held[:], count = held[:], [], 0
        if parts:
            yield from pyarrow.Table.from_batches(parts).combine_chunks().to_batches()

    try:
        for batch in batches:
            if held and held[0].schema != batch.schema:
                yield from joined()
            while batch.num_rows > 0:
                held.append(batch.slice(0, size - count))
                batch, count = batch.slice(held[-1].num_rows), count + held[-1].num_rows
                if count == size:
                    yield from joined()
    except AgaflowError:
        yield from joined()
        raise
    yield from joined()


def _listed(names: Names) -> list[str]:
    return [] if names is None else [names] if isinstance(names, (str, int)) else list(names)


def _paths(given: PathName | Iterable[PathName]) -> list[str]:
    return [os.fspath(one) for one in ([given] if isinstance(given, (str, os.PathLike)) else given)]


def read(
    path: PathName | Iterable[PathName],
    columns: Names = None,
    *,
    format: Literal["numpy", "arrow"] = "numpy",
    batch_size: int | None = None,
    types: Names = None,
    crystals: Names = None,
    streams: Names = None,
    start: int | str | None = None,
    end: int | str | None = None,
    limit: int | None = None,
    geometry: PathName | None = None,
    plugins: PathName | Iterable[PathName] = (),
    wait: bool = True,
) -> Generator[Any, None, None]:
    """Yields the events of ADF files or recorded runs in batches: `Batch`, or `pyarrow.RecordBatch` for "arrow".

    path: a file, a run's folder, a pattern with *, or several of these.
    columns: names such as "gamma.energy", or their starts such as "gamma". By default all, traces included.
    batch_size: events in a batch. By default, as many as make about 8 MB.
    types: only frames of these types, taken out of their events: each is then a row.
    crystals, streams: only frames from these crystals, or from these recorders of a run.
    start, end: the first and last timestamp, in ticks or with a unit such as "10 s".
    limit: at most this many events.
    geometry: a CrystalPositionLookUpTable, or "A180", for world positions and add-back.
    plugins: the folders or .tgz packages of plugins whose own frame types are to have columns.
    wait: whether to follow a run that is still being written.
    """
    if format not in ("numpy", "arrow"):
        raise ValueError(f'format is "numpy" or "arrow", not {format!r}')
    if batch_size is not None and batch_size < 1:
        raise ValueError(f"batch_size is at least 1, not {batch_size}")
    paths = _paths(path)
    lists = {"columns": columns, "type": types, "crystal": crystals, "stream": streams}
    flags = {name: ",".join(map(str, _listed(names))) for name, names in lists.items() if names is not None}
    # Batch.traces needs the lengths too.
    for name in flags.get("columns", "").split(","):
        if format == "numpy" and name.endswith("trace.samples"):
            flags["columns"] += f",{name.removesuffix('samples')}length"
    single = {"from": start, "to": end, "limit": limit, "geometry": geometry and os.fspath(geometry)}
    arguments = [f"--{name}={value}" for name, value in {**flags, **single}.items() if value is not None]
    arguments += [f"--plugin={plugin}" for plugin in _paths(plugins)]
    command = [*find_command(), "adf", "cat", "--format=arrow", *arguments, *([] if wait else ["--no-wait"])]

    def batches() -> Generator[Any, None, None]:
        with closing(_record_batches([*command, "--", *paths])) as source:
            for batch in _resized(source, batch_size) if batch_size else source:
                yield Batch(batch) if format == "numpy" else batch

    return batches()
