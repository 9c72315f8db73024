"""The C extension, python/extension/. It is private to the package."""

from collections.abc import Callable
from typing import Any, final

from typing_extensions import Self

version: str

def set_hooks(
    make_error: Callable[[int, bytes, int], BaseException],
    adapt_value: Callable[[object], object],
    /,
) -> None: ...
def is_complete(sql: str, /) -> bool: ...
def shut_out_workers() -> None:
    """For exit: wait for the workers that are calling a producer, and let no other call one."""

def check_producer() -> None:
    """Raises if the query that called a producer has been interrupted, on any thread."""

def hold(stream: object, /) -> tuple[object, int]:
    """Take all batches of a stream's capsule. Gives a producer of them, and their number of rows."""

@final
class Database:
    def __new__(
        cls, path: bytes, is_uri: bool, timeout_ms: int, on_notice: Callable[[str], object], /
    ) -> Self: ...
    def prepare(self, sql: bytes, start: int, /) -> tuple[Statement | None, int]:
        """The first statement from `start` on, if there is one, and where the next starts."""

    def define(
        self, name: str, nargs: int, code: object, is_aggregate: bool, is_deterministic: bool, /
    ) -> None: ...
    def register(self, name: str, producer: object, nrows: int, /) -> None:
        """`producer` is from hold(), or None, or a function as frames.Producer describes."""

    def interrupt(self) -> None: ...
    def check_open(self) -> None: ...
    def in_transaction(self) -> bool: ...
    def total_changes(self) -> int: ...
    def close(self) -> None: ...

@final
class Statement:
    """It can start again once it has no more rows. To stop it earlier, drop it."""

    @property
    def error(self) -> BaseException | None:
        """What ended its Arrow stream."""

    @property
    def nchanges(self) -> int: ...
    @property
    def last_rowid(self) -> int: ...
    def start(
        self,
        values: tuple[object, ...],
        max_rows: int,
        text_factory: Callable[[bytes], object] | None,
        /,
    ) -> list[tuple[Any, ...]]: ...
    def fetch(
        self, max_rows: int, text_factory: Callable[[bytes], object] | None, /
    ) -> list[tuple[Any, ...]]: ...
    def has_more(self) -> bool: ...
    def load(self, rows: list[tuple[object, ...]], /) -> None:
        """Run an INSERT for all the rows at once. If that fails, it changes nothing."""

    def export(self, values: tuple[object, ...], /) -> object:
        """Start it as an Arrow stream, in a capsule. It can do nothing else after that."""

    def parameter_names(self) -> tuple[str | None, ...]: ...
    def column_names(self) -> tuple[str, ...]: ...
    def declared_types(self) -> tuple[str | None, ...]: ...
    def is_read_only(self) -> bool: ...
