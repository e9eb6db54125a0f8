"""Some events as NumPy arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy
import pyarrow
from numpy.typing import NDArray

CHANNELS = 38


class Batch(Mapping[str, NDArray[Any]]):
    """Maps each column's name to its values, those of all events end to end. The arrays are read-only."""

    def __init__(self, arrow: pyarrow.RecordBatch) -> None:
        self.arrow = arrow
        self.events: int = arrow.num_rows

    def __getitem__(self, name: str) -> NDArray[Any]:
        column = self._column(name)
        values: NDArray[Any] = (column.flatten() if pyarrow.types.is_list(column.type) else column).to_numpy()
        return values

    def __iter__(self) -> Iterator[str]:
        yield from self.arrow.schema.names

    def __len__(self) -> int:
        return len(self.arrow.schema)

    def __repr__(self) -> str:
        return f"<agaflow.Batch of {self.events} events: {', '.join(self)}>"

    def offsets(self, name: str) -> NDArray[Any]:
        """Event i has the column's values from offsets[i] up to offsets[i + 1]."""
        column = self._column(name)
        if not pyarrow.types.is_list(column.type):
            return numpy.arange(self.events + 1)
        offsets: NDArray[Any] = column.offsets.to_numpy().astype(numpy.int64)
        offsets -= offsets[0]
        return offsets

    def padded(self, name: str, width: int, fill: float = 0) -> NDArray[Any]:
        """A row of `width` values for each event. It refuses an event that has more."""
        values, counts = self[name], numpy.diff(self.offsets(name))
        if counts.max(initial=0) > width:
            raise ValueError(f"an event has {counts.max()} values of {name}, more than the width of {width}")
        rows = numpy.full((self.events, width), fill, dtype=numpy.result_type(values, fill))
        rows[numpy.arange(width) < counts[:, None]] = values
        return rows

    def traces(self, name: str = "trace") -> NDArray[Any]:
        """The samples by crystal frame, channel and time. Channels 0-35 are the segments, 36 and 37 the cores."""
        samples, lengths = self[f"{name}.samples"], self[f"{name}.length"]
        if len(distinct := numpy.unique(lengths)) > 1:
            raise ValueError(f"traces have {distinct.tolist()} samples: split {name}.samples by {name}.length")
        return samples.reshape(len(lengths), CHANNELS, lengths[0] if len(lengths) else 0)

    def _column(self, name: str) -> pyarrow.Array:
        if name not in self.arrow.schema.names:
            raise KeyError(f"{name} is not among this batch's columns: {', '.join(self)}")
        return self.arrow.column(name)
