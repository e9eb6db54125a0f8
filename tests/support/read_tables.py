"""Prints, as JSON, what other people's tools read from the tables that are named: columns of rows, and their types."""

import json
import sys

import h5py
import pandas
import polars
import pyarrow.ipc
import pyarrow.parquet


def of_pandas(frame):
    return {name: [row.tolist() if hasattr(row, "tolist") else row for row in frame[name]] for name in frame}


def of_hdf5(file):
    def rows(name):
        values = file[name][:].tolist()
        if name not in file["offsets"]:
            return values
        offsets = file["offsets"][name][:]
        return [values[start:end] for start, end in zip(offsets, offsets[1:])]

    return {name: rows(name) for name in file if name != "offsets"}


def of_arrow(table):
    table.validate(full=True)
    return {field.name: getattr(field.type, "value_type", field.type).to_pandas_dtype() for field in table.schema}


def read(path):
    """The table by each reader, the types of its columns, and the unit of each that has one."""
    if path.endswith(".h5"):
        file = h5py.File(path)
        sets = {name: file[name] for name in file if name != "offsets"}
        units = {name: one.attrs["unit"] for name, one in sets.items() if "unit" in one.attrs}
        return [of_hdf5(file)], {name: one.dtype.type for name, one in sets.items()}, units
    if path.endswith(".parquet"):
        units = json.loads(pyarrow.parquet.read_metadata(path).metadata[b"agaflow"])["units"]
        table = pyarrow.parquet.read_table(path, page_checksum_verification=True)
        frames = pandas.read_parquet(path), polars.read_parquet(path)
    else:
        table = pyarrow.ipc.open_file(path).read_all()
        units = {field.name: field.metadata[b"unit"].decode() for field in table.schema if field.metadata}
        frames = pandas.read_feather(path), polars.read_ipc(path)
    return [of_pandas(frames[0]), frames[1].to_dict(as_series=False)], of_arrow(table), units


def plain(value):
    """JSON has no NaN, and its readers round large integers."""
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, type):
        return value.__name__
    return None if value != value else str(value) if isinstance(value, int) and value > 2**53 else value


json.dump({path: plain(read(path)) for path in sys.argv[1:]}, sys.stdout)
