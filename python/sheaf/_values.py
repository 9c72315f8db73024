"""Adapters, which turn a parameter into a value of SQL, and converters, which do the reverse."""

from __future__ import annotations

import sys

from ._errors import ProgrammingError

TYPE_CHECKING = False
if TYPE_CHECKING:
    import datetime
    from collections.abc import Callable
    from typing import Any

    Converter = Callable[[bytes], object]

PARSE_DECLTYPES = 1
PARSE_COLNAMES = 2
PLAIN_TYPES = frozenset({type(None), int, float, str, bytes})


def convert_date(text: bytes) -> datetime.date:
    import datetime

    return datetime.date(*map(int, text.split(b"-")))


def convert_timestamp(text: bytes) -> datetime.datetime:
    import datetime

    whole, _, fraction = text.decode().partition(".")
    return datetime.datetime.fromisoformat(whole).replace(
        microsecond=int(fraction[:6].ljust(6, "0"))
    )


adapters: dict[type, Callable[[Any], object]] = {}
converters: dict[str, Converter] = {"DATE": convert_date, "TIMESTAMP": convert_timestamp}


class PrepareProtocol:
    """What an object's `__conform__` is called with."""


def register_adapter(kind: type, adapter: Callable[[Any], object], /) -> None:
    """Have parameters of exactly this type go through `adapter`."""
    if kind in PLAIN_TYPES:
        raise ProgrammingError(f"{kind.__name__} is a type of SQL already, and takes no adapter")
    adapters[kind] = adapter


def register_converter(typename: str, converter: Converter, /) -> None:
    """Under `detect_types`, call `converter` with the bytes of each value of this type."""
    converters[typename.upper()] = converter


def adapt(value: Any) -> object:
    """The extension calls it for each value whose type is not plain, and needs one that is."""
    if type(value) in adapters:
        value = adapters[type(value)](value)
    elif hasattr(value, "__conform__"):
        conformed = value.__conform__(PrepareProtocol)
        value = value if conformed is None else conformed
    return value if type(value) in PLAIN_TYPES else make_plain(value)


def make_plain(value: Any) -> object:
    import datetime

    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return float(value)
    if pandas := sys.modules.get("pandas"):
        if value is pandas.NaT or value is pandas.NA:
            return None
        if isinstance(value, pandas.Timestamp):
            return spell_as_in_a_frame(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    try:
        view = memoryview(value)
    except TypeError:
        view = None

    # NumPy's numbers are buffers too, and nobody wants their bytes.
    if view is not None and view.ndim == 0 and hasattr(value, "item"):
        return make_plain(value.item())
    if view is None or getattr(value, "ndim", 1) == 0:
        raise ProgrammingError(f"type '{type(value).__name__}' is not supported in SQL")
    return view.tobytes()


def spell_as_in_a_frame(timestamp: Any) -> str:
    """Timestamps compare as text, so one that was taken from a frame must have its text there."""
    if timestamp.tz is not None:
        timestamp = timestamp.tz_convert(None)
    text: str = timestamp.isoformat(" ", "nanoseconds")
    return text.removesuffix("000").removesuffix("000").removesuffix(".000")


def find_converter(name: str, declared_type: str | None, detect_types: int) -> Converter | None:
    """By the "[type]" in a column's name, or else by the first word of its declaration."""
    found = None
    if detect_types & PARSE_COLNAMES:
        found = converters.get(name.partition("[")[2].partition("]")[0].upper())
    if found is None and detect_types & PARSE_DECLTYPES and declared_type is not None:
        found = converters.get(declared_type.partition("(")[0].partition(" ")[0].upper())
    return found


def convert(converter: Converter | None, value: object) -> object:
    if converter is None or value is None:
        return value
    return converter(value if isinstance(value, bytes) else str(value).encode())
