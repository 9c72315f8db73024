"""What `sql()` gives: rows that can be had as tuples, as a frame, or as a table to look at."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from ._cursor import Cursor
from ._prepared import Prepared

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

    from ._connection import Connection
    from ._prepared import Parameters

T = TypeVar("T")

SHOWN_ROWS = 20
SHOWN_CHARACTERS = 80


class Stream:
    """One run of a query, for a consumer of Arrow to read."""

    def __init__(self, connection: Connection, sql: str, values: tuple[object, ...]) -> None:
        connection._check()
        statement = Prepared(connection._database, sql).statement
        assert statement is not None
        self.statement = statement
        self.capsule = statement.export(values)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.capsule


class Result:
    """A query, which runs anew each time that it is read; or the rows of another statement."""

    def __init__(self, connection: Connection, sql: str, parameters: Parameters) -> None:
        connection._check()
        prepared = connection._prepare(sql)
        statement = prepared.statement
        self._connection = connection
        self._sql = sql
        self._values = prepared.values(parameters)
        self._rows: list[tuple[Any, ...]] | None = None
        self._one_by_one: Iterator[tuple[Any, ...]] | None = None
        self.columns = list(statement.column_names()) if statement else []
        is_query = prepared.head.startswith(("SELECT", "WITH", "VALUES", "("))
        is_query = is_query and statement is not None and statement.is_read_only()
        connection._keep(prepared)
        if not is_query:
            self._rows = self._execute().fetchall()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return self._execute() if self._rows is None else iter(self._rows)

    def fetchall(self) -> list[tuple[Any, ...]]:
        return self._execute().fetchall() if self._rows is None else list(self._rows)

    def fetchone(self) -> tuple[Any, ...] | None:
        """The next row of a run of its own, which the first call starts."""
        if self._one_by_one is None:
            self._one_by_one = iter(self)
        return next(self._one_by_one, None)

    def arrow(self) -> pyarrow.Table:
        import pyarrow as pa

        return self._read(lambda stream: pa.RecordBatchReader.from_stream(stream).read_all())

    def df(self) -> pandas.DataFrame:
        """Integers and booleans that have NULLs get pandas' own types, which keep them exact."""
        import pandas as pd
        import pyarrow as pa

        table = self.arrow()
        frame: pandas.DataFrame = table.to_pandas()
        exact = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
        for i, column in enumerate(table.columns):
            if column.null_count > 0 and column.type in exact:
                frame.isetitem(i, column.to_pandas(types_mapper=exact.get))
        return frame

    def pl(self) -> polars.DataFrame:
        import polars as pl

        return self._read(pl.DataFrame)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._open().__arrow_c_stream__()

    def __repr__(self) -> str:
        rows, footer = self._shown()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, footer]) if widths else ""

    def _repr_html_(self) -> str:
        from html import escape

        def line(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        (names, *rows), footer = self._shown()
        if not names:
            return ""

        # The classes keep a notebook from taking the text between two dollar signs for TeX.
        return (
            '<table class="tex2jax_ignore mathjax_ignore" style="white-space: pre">'
            f"<thead>{line('th', names)}</thead>"
            f"<tbody>{''.join(line('td', row) for row in rows)}</tbody></table><p>{footer}</p>"
        )

    def _execute(self) -> Cursor:
        cursor = Cursor(self._connection)
        cursor.row_factory = None
        cursor.execute(self._sql, self._values)
        self.columns = [column[0] for column in cursor.description or ()]
        return cursor

    def _open(self) -> Any:
        if self._rows is None:
            return Stream(self._connection, self._sql, self._values)
        import pyarrow as pa

        columns = [[row[i] for row in self._rows] for i in range(len(self.columns))]
        return pa.table(columns, names=self.columns)

    def _read(self, consume: Callable[[Any], T]) -> T:
        """A consumer words a stream's failure in its own way, so the cause is raised instead."""
        stream = self._open()
        try:
            return consume(stream)
        except BaseException:
            if not isinstance(stream, Stream) or stream.statement.error is None:
                raise
            cause = stream.statement.error
        finally:
            del stream  # or a traceback would keep the query running
        raise cause

    def _shown(self) -> tuple[list[list[str]], str]:
        """The names and the first rows as text, and a line that counts them."""
        rows, width, footer = self._rows, None, None
        if rows is None:
            rows, width = self._execute().fetchmany(SHOWN_ROWS + 1), SHOWN_CHARACTERS
            if len(rows) > SHOWN_ROWS:
                rows, footer = rows[:-1], f"(the first {SHOWN_ROWS} rows)"
        cells = [[spell(value, width) for value in row] for row in [self.columns, *rows]]
        return cells, footer or ("(1 row)" if len(rows) == 1 else f"({len(rows)} rows)")


def spell(value: object, width: int | None) -> str:
    """A character that could act on a terminal is shown as its escape."""
    text = "NULL" if value is None else str(value)
    if width is not None and len(text) > width:
        text = text[: width - 1] + "…"
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
