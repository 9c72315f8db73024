"""Send tables from pyarrow through libsheaf.so, whose path is the argument, and back."""

import ctypes
import datetime
import sys
from decimal import Decimal

import pyarrow as pa

sheaf = ctypes.CDLL(sys.argv[1])
sheaf.sheaf_errmsg.restype = ctypes.c_char_p
db = ctypes.c_void_p()


def check(code):
    if code != 0:
        raise RuntimeError(sheaf.sheaf_errmsg(db).decode())


def store(name, table):
    stream = (ctypes.c_void_p * 5)()
    table.to_reader()._export_to_c(ctypes.addressof(stream))
    check(sheaf.sheaf_arrow_import(db, name.encode(), stream))


def query(sql):
    statement, stream = ctypes.c_void_p(), (ctypes.c_void_p * 5)()
    check(sheaf.sheaf_prepare(db, sql.encode(), -1, ctypes.byref(statement), None))
    check(sheaf.sheaf_arrow_export(statement, stream))
    with pa.RecordBatchReader._import_from_c(ctypes.addressof(stream)) as reader:
        table = reader.read_all()
    table.validate(full=True)
    return table


def round_trip(array):
    """It goes as two batches, each a slice, so that offsets count."""
    check(sheaf.sheaf_exec(db, b"DROP TABLE IF EXISTS t", None, None, None))
    store("t", pa.table({'a "name"': pa.chunked_array([array[:1], array[1:]])}))
    return query("SELECT * FROM t")['a "name"'].to_pylist()


def expect(arrow_type, values, expected=None):
    got = round_trip(pa.array([*values, None], arrow_type))
    assert repr(got) == repr([*(expected or values), None]), (arrow_type, got)


def expect_refusal(array, complaint):
    try:
        round_trip(array)
    except RuntimeError as error:
        assert complaint in str(error), error
    else:
        raise AssertionError(f"{array.type} was accepted")


check(sheaf.sheaf_open(None, ctypes.byref(db)))
for bits in (8, 16, 32, 64):
    expect(pa.type_for_alias(f"int{bits}"), [-(2 ** (bits - 1)), 0, 2 ** (bits - 1) - 1])
    expect(pa.type_for_alias(f"uint{bits}"), [0, 2 ** min(bits, 63) - 1])
expect(pa.int64(), [None if i % 7 == 0 else i * 2654435761 for i in range(200_000)])
expect(pa.float64(), [0.1, 5e-324, 1.7976931348623157e308, float("-inf"), 3.0])
expect(pa.float64(), [1.5, float("nan")], [1.5, None])
expect(pa.float32(), [0.5, -3.25])
expect(pa.bool_(), [True, False] * 5, [1, 0] * 5)
expect(pa.null(), [None])
texts = ["", "007", "twelve bytes", "thirteen bytes", "a\0b", "é😀" * 5000]
for text_type in (pa.string(), pa.large_string(), pa.string_view()):
    expect(text_type, texts)
for binary_type in (pa.binary(), pa.large_binary(), pa.binary_view()):
    expect(binary_type, [b"\xff", *(text.encode() for text in texts)])
expect(pa.binary(2), [b"ab", b"\0\xff"])
expect(pa.dictionary(pa.int8(), pa.string()), ["b", "a", "b"])
expect(
    pa.decimal128(15, 2), [Decimal("-0.07"), Decimal("1234567890123.45")], [-0.07, 1234567890123.45]
)
expect(pa.decimal128(38, 0), [Decimal(-(2**63))], [-(2**63)])
expect(pa.decimal128(38, 30), [Decimal("1.5")], [1.5])
days = [datetime.date(1, 1, 1), datetime.date(1969, 12, 31), datetime.date(2024, 2, 29)]
for date_type in (pa.date32(), pa.date64()):
    expect(date_type, days, [day.isoformat() for day in days])
expect(pa.timestamp("s", "UTC"), [86399], ["1970-01-01 23:59:59"])
expect(pa.timestamp("ns"), [-1, 0], ["1969-12-31 23:59:59.999999999", "1970-01-01 00:00:00"])
for unit, ticks in (("ms", 250), ("us", 250_000), ("ns", 250_000_000)):
    expect(pa.timestamp(unit), [ticks], ["1970-01-01 00:00:00.250"])
expect(pa.time32("ms"), [3_723_004], ["01:02:03.004"])
expect_refusal(pa.array([1, 2**63], pa.uint64()), "beyond 63 bits")
expect_refusal(pa.array([[1], [2]]), "not supported")
store("prices", pa.table({"k": [1], "v": [100]}))
found, missed = (query(f"SELECT v * 2, v * 1.5 FROM prices WHERE k = {k}") for k in (1, 2))
assert pa.concat_tables([found, missed]).to_pylist() == [{"v * 2": 200, "v * 1.5": 150.0}]
check(sheaf.sheaf_close(db))
print("pyarrow got every value back")
