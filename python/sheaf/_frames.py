"""Frames on their way in: each becomes a producer of Arrow streams for the engine.

A frame of pandas or Polars is asked, at each query, for the columns that the query needs. Nothing
here imports either, since a program that has such a frame has done so.
"""

from __future__ import annotations

import atexit
import datetime
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import _engine
from ._errors import DataError
from ._result import Result

# From the numbers of the wanted columns to the capsule of a stream. None asks for the whole schema.
Producer = Callable[[list[int] | None], object]

# Python's objects are converted this many at a time, since Ctrl-C waits for each call of pyarrow.
SLICE_ROWS = 65536

atexit.register(_engine.shut_out_workers)


def make_producer(frame: Any) -> tuple[object, int]:
    """Returns what `Database.register` takes: a producer, and its number of rows."""
    if is_frame_of("pandas", frame):
        return PandasProducer(frame), len(frame)
    if is_frame_of("polars", frame):
        return polars_producer(frame), len(frame)
    if isinstance(frame, Result):
        return frame._read(lambda stream: _engine.hold(stream.__arrow_c_stream__()))
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"{type(frame).__name__} is no DataFrame, and has no __arrow_c_stream__")
    return _engine.hold(frame.__arrow_c_stream__())


def is_frame_of(library: str, frame: object) -> bool:
    return isinstance(frame, getattr(sys.modules.get(library), "DataFrame", ()))


def polars_producer(frame: Any) -> Producer:
    polars = sys.modules["polars"]
    names = frame.columns

    def produce(wanted: list[int] | None) -> object:
        if wanted is None:
            return frame.clear().__arrow_c_stream__()

        columns = [frame.get_column(names[i]) for i in wanted]
        for column in columns:
            if column.dtype == polars.Object:  # whose addresses Polars would give as blobs
                raise DataError(f"column {column.name!r} cannot be read: it holds Python objects")

        # A frame without columns has no rows either, and count(*) needs them.
        return polars.DataFrame(columns or [frame.to_series(0)]).__arrow_c_stream__()

    return produce


class PandasProducer:
    """The frame's columns, after those levels of its index that have a name of their own."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.levels = [n for n in frame.index.names if n is not None and n not in frame.columns]
        self.labels = [*self.levels, *frame.columns]

        # While a Series shares a column, pandas copies that before it writes to it. So a query
        # whose rows are still being fetched goes on reading what it began with.
        self.shared: dict[int, object] = {}

    def __call__(self, wanted: list[int] | None) -> object:
        import pyarrow as pa

        if wanted is None:
            types = [arrow_type(self.column(i)) for i in range(len(self.labels))]
            fields = zip(map(str, self.labels), types, strict=True)
            return pa.Table.from_batches([], pa.schema(fields)).__arrow_c_stream__()
        arrays = {}
        for i in wanted:
            self.shared[i] = column = self.column(i)
            arrays[str(self.labels[i])] = to_arrow(column)
        return pa.table(arrays or {"": pa.nulls(len(self.frame))}).__arrow_c_stream__()

    def column(self, i: int) -> Any:
        if i < len(self.levels):
            return self.frame.index.get_level_values(self.labels[i])
        column = self.frame[self.labels[i]]
        if column.ndim != 1:
            raise ValueError(f"duplicate column name: {self.labels[i]}")
        return column


def arrow_type(column: Any) -> Any:
    """A column that Arrow has no type for counts as text, and fails only a query that reads it."""
    import pyarrow as pa

    if holds_spans(column):
        return pa.string()
    try:
        if column.dtype == object:
            return widest([pa.infer_type(s, from_pandas=True) for s in slices(column.to_numpy())])
        return pa.array(column.array[:0]).type
    except (pa.ArrowException, TypeError):
        return pa.string()


def to_arrow(column: Any) -> Any:
    import pyarrow as pa

    try:
        if holds_spans(column):
            return spans_as_text(column)

        # The engine takes a NaN for NULL itself, which saves a pass over the column here.
        if column.dtype == "float64":
            return pa.array(column.to_numpy(), from_pandas=False)

        # So does knowing that a categorical has no missing value, whose code is -1.
        if column.dtype == "category" and (codes := column.array.codes).min(initial=0) == 0:
            categories = pa.array(column.array.categories)
            return pa.DictionaryArray.from_arrays(codes, categories, safe=False)
        if column.dtype == object:
            return objects_to_arrow(column.to_numpy())
        if getattr(column.dtype, "storage", None) == "python":
            return pa.chunked_array([pa.array(part) for part in slices(column.array)])
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError) as error:
        raise DataError(f"column {column.name!r} cannot be read: {error}") from error


def holds_spans(column: Any) -> bool:
    """Whether it has periods or intervals, such as `to_period` and `cut` make."""
    import pandas as pd

    values = column.array.categories if column.dtype == "category" else column
    return isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype)


def spans_as_text(column: Any) -> Any:
    """As pandas prints them. pyarrow would give the month 2024-01 as the number 648."""
    import pyarrow as pa

    spans = column.astype("category").array
    texts = pa.array(map(str, spans.categories), pa.string())
    return pa.DictionaryArray.from_arrays(spans.codes, texts, mask=spans.codes < 0)


def slices(values: Any) -> Iterator[Any]:
    for start in range(0, len(values) or 1, SLICE_ROWS):
        _engine.check_producer()
        yield values[start : start + SLICE_ROWS]


def widest(types: list[Any]) -> Any:
    """One type for all of a column's slices, whose time zones and decimal places may differ."""
    import pyarrow as pa

    types = [pa.timestamp(t.unit, "UTC") if getattr(t, "tz", None) else t for t in types]
    schemas = [pa.schema({"": t}) for t in types]
    kind = pa.unify_schemas(schemas, promote_options="permissive")[0].type
    return pa.decimal128(38, kind.scale) if pa.types.is_decimal128(kind) else kind


def objects_to_arrow(values: Any) -> Any:
    import pyarrow as pa

    parts = [pa.array(part, from_pandas=True) for part in slices(values)]
    kind = widest([part.type for part in parts])
    if pa.types.is_temporal(kind) or pa.types.is_binary(kind):
        check_is_unchanged(values)
    return pa.chunked_array([part.cast(kind) for part in parts])


def check_is_unchanged(values: Any) -> None:
    """Refuses what pyarrow changes without a word.

    Among dates it cuts the time off a datetime, and takes 5 for 6 January 1970. Among bytes it
    makes bytes of text. And it drops the nanoseconds of a Timestamp.
    """
    import pandas as pd

    kinds: set[type] = set()
    for part in slices(values):
        types = set(map(type, part[pd.notna(part)]))
        kinds |= set(map(kind_of, types))
        if pd.Timestamp in types and any(type(v) is pd.Timestamp and v.nanosecond for v in part):
            raise TypeError("its objects have nanoseconds, so convert it with pandas.to_datetime")
    if len(kinds) > 1:
        raise TypeError("it mixes " + " and ".join(sorted(kind.__name__ for kind in kinds)))


def kind_of(kind: type) -> type:
    if issubclass(kind, datetime.datetime):
        return datetime.datetime
    return bytes if issubclass(kind, bytes | bytearray | memoryview) else kind
