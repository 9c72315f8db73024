"""Frames of pandas, Polars and pyarrow, in and out."""

import contextlib
import datetime as dt
import gc
import random
import signal
import sqlite3
import threading
import weakref
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import sheaf
import sheaf._frames

WORDS = ["", "a", "red", "twelve bytes", "thirteen byte", "a much longer name", "é😀", "RED"]
MAKERS = {
    pa.int8(): lambda r: r.randint(-128, 127),
    pa.uint8(): lambda r: r.randint(0, 255),
    pa.int16(): lambda r: r.randint(-30, 30) * 1000,
    pa.uint16(): lambda r: r.randint(65500, 65535),
    pa.int32(): lambda r: r.randint(-20, 20),
    pa.uint32(): lambda r: r.randint(2**32 - 40, 2**32 - 1),
    pa.int64(): lambda r: r.randint(-20, 20) << 40,
    pa.uint64(): lambda r: r.randint(0, 50),
    pa.float32(): lambda r: r.choice([0.5, -1.25, 3.0, float("nan")]),
    pa.float64(): lambda r: r.choice([r.randint(-9, 9) / 4, float("nan"), float("inf")]),
    pa.bool_(): lambda r: r.random() < 0.5,
    pa.string(): lambda r: r.choice(WORDS),
    pa.large_string(): lambda r: r.choice(WORDS),
    pa.string_view(): lambda r: r.choice(WORDS),
    pa.binary(): lambda r: r.choice(WORDS).encode(),
    pa.binary(3): lambda r: bytes([0, r.randint(0, 3), 255]),
    pa.date32(): lambda r: dt.date(1969, 12, 25) + dt.timedelta(r.randint(0, 20)),
}
QUERIES = [
    "SELECT * FROM f",
    "SELECT a, count(*), count(b), min(b), max(b) FROM f GROUP BY a ORDER BY a",
    "SELECT a, b, sum(id) FROM f GROUP BY a, b ORDER BY a, b",
    "SELECT b, id FROM f WHERE a IS NOT NULL ORDER BY b DESC, id LIMIT 50",
    "SELECT y.b, count(*) FROM f x LEFT JOIN f y ON x.a = y.a AND y.id < 30 GROUP BY 1 ORDER BY 1",
    "SELECT id, (SELECT count(*) FROM f WHERE a < x.a) FROM f x WHERE id < 10 ORDER BY id",
    "SELECT a FROM f WHERE id % 2 UNION SELECT a FROM f WHERE b IS NULL ORDER BY 1",
    "SELECT id, lag(a) OVER (PARTITION BY b ORDER BY id) FROM f ORDER BY id",
]


def random_column(r, nrows):
    """In chunks that start at an offset, each perhaps with its own dictionary."""
    kind = r.choice(list(MAKERS))
    codes = r.choice([None, None, pa.int8(), pa.uint8(), pa.int16(), pa.int32(), pa.int64()])
    nulls = r.choice([0, 0, 0.2, 1])

    def values(count):
        return [None if r.random() < nulls else MAKERS[kind](r) for _ in range(count)]

    def chunk(count):
        offset = r.randint(0, 11)
        if codes is None:
            return pa.array(values(offset + count), kind)[offset:]
        indexes = [None if r.random() < nulls else r.randrange(40) for _ in range(offset + count)]
        entries = pa.array(values(43), kind)[3:]
        return pa.DictionaryArray.from_arrays(pa.array(indexes, codes), entries)[offset:]

    cuts = [0, *sorted(r.randint(0, nrows) for _ in range(r.choice([0, 3]))), nrows]
    return pa.chunked_array([chunk(end - start) for start, end in pairwise(cuts)])


@pytest.mark.parametrize("seed", range(60))
def test_random_tables_give_the_answers_of_sqlite(parallel, seed):
    r = random.Random(seed)
    nrows = r.choice([0, 1, 700, 700, 700])
    ids = pa.array(range(nrows), pa.int64())
    table = pa.table({"id": ids, "a": random_column(r, nrows), "b": random_column(r, nrows)})
    oracle = sqlite3.connect(":memory:")
    oracle.execute("CREATE TABLE f (id, a, b)")
    rows = [[str(v) if type(v) is dt.date else v for v in x.values()] for x in table.to_pylist()]
    oracle.executemany("INSERT INTO f VALUES (?, ?, ?)", rows)
    parallel.register("f", table)
    for sql in QUERIES:
        assert parallel.sql(sql).fetchall() == oracle.execute(sql).fetchall(), sql
    parallel.execute("CREATE TABLE copy AS SELECT * FROM f")
    parallel.unregister("f")
    assert parallel.sql("SELECT * FROM copy").fetchall() == oracle.execute(QUERIES[0]).fetchall()
    oracle.close()


MOMENT = dt.datetime(2024, 2, 29, 13, 5, 0, 250000)
TYPED = pa.table(
    {
        "i": [2**62 + 1, None, -1],
        "r": [0.5, None, float("inf")],
        "s": ["é", None, ""],
        "b": [b"\0", None, b""],
        "flag": [True, None, False],
        "day": [dt.date(2024, 2, 29), None, dt.date(1, 1, 1)],
        "at": [MOMENT, None, dt.datetime(1969, 12, 31, 23, 59, 59, 999999)],
        "fine": pa.array([1, None, -1], pa.timestamp("ns")),
        "utc": pa.array([MOMENT, None, MOMENT], pa.timestamp("us", "UTC")),
    }
)


@pytest.mark.parametrize("nrows", [3, 0])
def test_pyarrow_makes_the_round_trip(con, nrows):
    con.register("t", TYPED[:nrows])
    assert con.sql("SELECT * FROM t").arrow() == TYPED[:nrows]
    assert pa.table(con.sql("SELECT * FROM (SELECT * FROM t LIMIT 9)")) == TYPED[:nrows]


def test_polars_makes_the_round_trip(con):
    frame = pl.DataFrame(TYPED)
    con.register("t", frame)
    result = con.sql("SELECT * FROM t").pl()
    assert result.schema == frame.schema
    assert result.equals(frame)
    assert con.sql("SELECT count(*) FROM t").fetchall() == [(3,)]


def test_pandas_makes_the_round_trip(con):
    exact = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    frame = TYPED.to_pandas(types_mapper=exact.get).assign(n=[1, 2, 3], yes=True)
    con.register("t", frame)
    result = con.sql("SELECT * FROM t").df()
    assert_frame_equal(result, frame)
    result.loc[0, "n"] = 7
    assert con.sql("SELECT count(*), sum(n) FROM t").fetchall() == [(3, 6)]
    assert con.sql("SELECT count(*) FROM t").fetchall() == [(3,)]


def test_types_last_through_grouping_and_joins(con):
    con.register("t", TYPED)
    result = con.sql("SELECT a.day, b.flag FROM t a JOIN t b USING (i) GROUP BY 1, 2").arrow()
    assert result.schema.types == [pa.date32(), pa.bool_()]
    assert con.sql("SELECT i FROM t WHERE day = ?", [dt.date(1, 1, 1)]).fetchall() == [(-1,)]


def test_a_time_zone_becomes_utc(con):
    noon = pd.Timestamp("2024-07-01 12:00", tz="Europe/Paris")
    con.register("t", pd.DataFrame({"at": [noon]}))
    assert con.sql("SELECT * FROM t").df()["at"][0] == noon
    assert con.sql("SELECT * FROM t").fetchall() == [("2024-07-01 10:00:00",)]


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_a_timestamp_from_a_frame_finds_its_row(con, zone):
    fractions = [0, 1, 1000, 10**6, 250 * 10**6, 10**9, 10**10]
    moments = pd.to_datetime([1_700_000_040 * 10**9 + n for n in fractions]).tz_localize(zone)
    con.register("t", pd.DataFrame({"at": moments}))
    for i, moment in enumerate(moments):
        assert con.sql("SELECT sum(at = ?1), sum(at < ?1) FROM t", [moment]).fetchone() == (1, i)
    assert con.sql("SELECT ?, ?", [pd.NaT, pd.NA]).fetchone() == (None, None)


def test_periods_and_intervals_are_text(con):
    months = pd.PeriodIndex(["2024-02", None, "2023-12"], freq="M", name="month")
    columns = {"coded": pd.Categorical(months), "band": pd.cut([1, 5, 99], [0, 2, 9])}
    frame = pd.DataFrame(columns | {"plain": months}, index=months)
    rows = [
        ("2024-02", "2024-02", "(0, 2]", "2024-02"),
        (None, None, "(2, 9]", None),
        ("2023-12", "2023-12", None, "2023-12"),
    ]
    for part in slice(3), slice(1, 2), slice(0):
        con.register("t", frame.iloc[part])
        assert con.sql("SELECT * FROM t").fetchall() == rows[part]


@pytest.fixture(params=[1, 2, 100])
def slice_rows(request, monkeypatch):
    monkeypatch.setattr(sheaf._frames, "SLICE_ROWS", request.param)


def test_objects_have_one_type_however_they_are_sliced(con, slice_rows):
    columns = {
        "late": [None, None, "x"],
        "numbers": [1, None, 2.5],
        "money": [Decimal(100), 0, Decimal("0.25")],
        "zoned": [None, *(dt.datetime.fromisoformat(f"2024-01-01 12:00+0{h}:00") for h in (1, 2))],
        "day": [None, pd.NaT, MOMENT.date()],
        "blob": [b"a", bytearray(b"b"), None],
    }
    frame = pd.DataFrame(columns, dtype=object)
    frame["text"] = pd.array(["a", None, "c"], "string[python]")
    frame["kind"] = pd.Categorical(["p", "q", "p"])
    rows = [
        (None, 1.0, 100.0, None, None, b"a", "a", "p"),
        (None, None, 0.0, "2024-01-01 11:00:00", None, b"b", None, "q"),
        ("x", 2.5, 0.25, "2024-01-01 10:00:00", "2024-02-29", None, "c", "p"),
    ]
    for nrows in 3, 0:
        con.register("t", frame[:nrows])
        assert repr(con.sql("SELECT * FROM t").fetchall()) == repr(rows[:nrows])


@pytest.mark.parametrize("dtype", [object, "string[python]"])
def test_ctrl_c_waits_for_one_slice_of_objects(con, monkeypatch, dtype):
    def convert_and_press(values, **options):
        lengths.append(len(values))
        signal.raise_signal(signal.SIGINT)

    lengths = []
    con.register("t", pd.DataFrame({"s": ["x"] * 200_000}, dtype=dtype))
    monkeypatch.setattr(pa, "array", convert_and_press)
    with pytest.raises(KeyboardInterrupt):
        con.sql("SELECT max(s) FROM t").df()
    monkeypatch.undo()
    assert lengths == [sheaf._frames.SLICE_ROWS]
    assert con.sql("SELECT count(s) FROM t").fetchone() == (200_000,)


@pytest.mark.parametrize("by_key", [False, True])
def test_an_interrupt_stops_a_worker_after_one_slice(parallel, monkeypatch, by_key):
    def convert_and_interrupt(values, **options):
        threads.append(threading.current_thread())
        if by_key:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            wait_for_the_handler()
        else:
            parallel.interrupt()
        return convert(values, **options)

    def wait_for_the_handler():
        with contextlib.suppress(sheaf.OperationalError):
            while True:
                sheaf._engine.check_producer()

    threads, convert = [], pa.array
    parallel.execute("SET parallel_leader_participation = off")
    parallel.register("t", pd.DataFrame({"s": ["x"] * 200_000}, dtype=object))
    monkeypatch.setattr(pa, "array", convert_and_interrupt)
    sql = "SELECT (SELECT s FROM t WHERE length(s) < value LIMIT 1) FROM generate_series(1, 3000)"
    with pytest.raises((KeyboardInterrupt, sheaf.OperationalError)) as raised:
        parallel.sql(sql).fetchall()
    assert raised.type is (KeyboardInterrupt if by_key else sheaf.OperationalError)
    assert raised.value.__context__ is None
    assert len(threads) == len(set(threads)) > 0
    assert threading.main_thread() not in threads
    monkeypatch.undo()
    assert parallel.sql("SELECT count(s) FROM t").fetchone() == (200_000,)


def test_objects_that_arrow_would_change_are_refused(con, slice_rows):
    mixed = [MOMENT.date(), MOMENT], [MOMENT.date(), 5], [MOMENT, 5], ["a", b"b"], [b"a", "b"]
    for values in *mixed, ["\udc80"], [MOMENT, pd.Timestamp(1)], [2**53 + 1, 0.5]:
        con.register("t", pd.DataFrame({"odd": pd.Series(values, dtype=object)}))
        with pytest.raises(sheaf.DataError, match="column 'odd' cannot be read"):
            con.sql("SELECT * FROM t").fetchall()
    moments = pd.Series([MOMENT, pd.Timestamp(MOMENT), pd.NaT, None], dtype=object)
    con.register("t", pd.DataFrame({"at": moments}))
    assert con.sql("SELECT count(at), count(DISTINCT at) FROM t").fetchone() == (2, 1)

    con.register("t", pl.DataFrame({"odd": pl.Series([object(), 1], dtype=pl.Object)}))
    assert con.sql("SELECT count(*) FROM t").fetchone() == (2,)
    with pytest.raises(sheaf.DataError, match="column 'odd' cannot be read"):
        con.sql("SELECT * FROM t").fetchall()


def test_the_kinds_of_pandas_columns(con):
    frame = pd.DataFrame(
        {
            "kind": pd.Categorical(["b", "a", "b"], ["z", "b", "a"]),
            "gaps": pd.Categorical(["b", None, "b"]),
            "sizes": pd.Categorical([10, 20, 10]),
            "objects": pd.Series([np.nan, "x", None], dtype=object),
            "nothing": pd.Series([None] * 3, dtype=object),
            "money": [Decimal("1.5"), Decimal("2.25"), None],
            7: [1.5, np.nan, 2],
        }
    ).set_index(pd.Index([5, 6, 7], name="id"))
    con.register("t", frame[::-1])
    result = con.sql("SELECT * FROM t")
    assert result.columns == ["id", *map(str, frame.columns)]
    assert result.fetchall() == [
        (7, "b", "b", 10, None, None, None, 2.0),
        (6, "a", None, 20, "x", None, 2.25, None),
        (5, "b", "b", 10, None, None, 1.5, 1.5),
    ]


def test_the_kinds_of_polars_columns(con):
    words = ["a rather long word", None, "b"]
    frame = pl.DataFrame({"s": words, "^.*$": [1, 2, 3], "lists": [[1], [], None]})
    frame = frame.with_columns(
        kind=pl.col("s").cast(pl.Categorical), level=pl.col("s").cast(pl.Enum(["b", words[0]]))
    )
    con.register("t", pl.concat([frame, frame[1:]], rechunk=False))
    sql = 'SELECT s, kind, level, sum("^.*$") FROM t GROUP BY 1, 2, 3 ORDER BY level'
    assert con.sql(sql).fetchall() == [
        (None,) * 3 + (4,),
        (words[0],) * 3 + (1,),
        ("b",) * 3 + (6,),
    ]


def test_only_the_needed_columns_are_read(con):
    frame = pd.DataFrame({"n": [1, 2], "mixed": [1, "x"], "odd": [1j, 2j], "lists": [[1], [2]]})
    con.register("t", frame)
    assert con.sql("SELECT sum(n) FROM t").fetchall() == [(3,)]
    for column in "mixed", "odd", "lists":
        with pytest.raises(sheaf.DatabaseError, match=column):
            con.sql(f"SELECT {column} FROM t").df()
    con.register("t", pd.DataFrame({"wait": pd.to_timedelta([1])}))
    with pytest.raises(sheaf.DatabaseError, match="no durations"):
        con.sql("SELECT wait FROM t").df()


def test_one_large_batch_is_read_in_place_by_all_workers(parallel):
    numbers = np.arange(3_000_000)
    parallel.execute("SET memory_limit = '16MB'")
    parallel.register("t", pd.DataFrame({"n": numbers}, copy=False))
    plan = parallel.sql("EXPLAIN ANALYZE SELECT sum(n) FROM t").fetchall()
    assert "Parallel Arrow Scan on t" in str(plan)
    numbers[5] = -(10**12)
    assert parallel.sql("SELECT n FROM t GROUP BY n / 100000 HAVING min(n) < 0").fetchall() == [
        (-(10**12),)
    ]


def test_a_query_sees_the_frame_as_it_was_when_it_began(con):
    frame = pd.DataFrame({"n": np.arange(100_000)})
    con.register("t", frame)
    cursor = con.execute("SELECT n FROM t")
    frame.loc[99_999, "n"] = -1
    assert cursor.fetchall()[-1] == (99_999,)
    assert con.sql("SELECT min(n) FROM t").fetchone() == (-1,)
    frame["n"] = "text"
    with pytest.raises(sheaf.Error, match="has changed since it was registered"):
        con.execute("SELECT n FROM t")


def test_a_stream_can_be_queried_many_times(con):
    con.register("once", pa.RecordBatchReader.from_batches(TYPED.schema, TYPED.to_batches() * 2))
    con.register("own", con.sql("SELECT day, flag FROM once"))
    for _ in range(2):
        assert con.sql("SELECT count(*) FROM once, own").fetchone() == (36,)
    assert con.sql("SELECT * FROM own").arrow().schema.types == [pa.date32(), pa.bool_()]


def test_what_cannot_be_registered(con):
    def batches():
        yield from TYPED.to_batches()
        raise RuntimeError("the source dried up")

    con.execute("CREATE TABLE taken (a)")
    for frame, kind, message in [
        ([1, 2], TypeError, "no DataFrame"),
        (pa.chunked_array([[1]]), sheaf.Error, "no columns"),
        (pd.DataFrame(), sheaf.Error, "no columns"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ValueError, "duplicate column name"),
        (pl.DataFrame({"a": [1], "A": [2]}), sheaf.Error, "duplicate column name"),
        (pa.RecordBatchReader.from_batches(TYPED.schema, batches()), sheaf.Error, "dried up"),
    ]:
        with pytest.raises(kind, match=message):
            con.register("t", frame)
    with pytest.raises(sheaf.OperationalError, match="already has something named TAKEN"):
        con.register("TAKEN", TYPED)


def test_a_frame_is_let_go_when_its_name_and_its_queries_are(con):
    frame = pd.DataFrame({"n": np.arange(100_000)})
    watcher = weakref.ref(frame)
    con.register('an "odd" name', frame)
    cursor = con.execute('SELECT n FROM "an ""odd"" name"')
    del frame
    con.register('an "odd" name', TYPED)
    assert len(cursor.fetchall()) == 100_000
    gc.collect()
    assert watcher() is None


def test_a_worker_may_be_the_first_to_ask_for_a_frame(parallel):
    parallel.execute("SET parallel_leader_participation = off")
    parallel.register("t", pd.DataFrame({"n": np.arange(50)}))

    # The LIMIT keeps the subquery from becoming a join, whose scan the leader would start.
    sql = "SELECT (SELECT n FROM t WHERE n < value % 9 LIMIT 1) FROM generate_series(1, 3000)"
    assert len(parallel.sql(sql).df()) == 3000
    for _ in range(20):
        assert parallel.execute(sql).fetchone() == (0,)


def test_results_with_repeated_names_or_from_other_statements(con):
    assert con.sql("SELECT 1 a, nullif(1, 1) a, 3 a").df().columns.tolist() == ["a"] * 3
    con.sql("CREATE TABLE t (a)")
    inserted = con.sql("INSERT INTO t VALUES (?), (8) RETURNING a", [7])
    assert inserted.df()["a"].tolist() == inserted.pl()["a"].to_list() == [7, 8]
    assert con.sql("SELECT count(*) FROM t").fetchone() == (2,)


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_pandas_reads_and_writes_through_db_api(module):
    con = module.connect(":memory:")
    frame = pd.DataFrame({"n": range(30), "s": ["x", None, "z"] * 10})
    frame.to_sql("t", con, index=False)
    assert_frame_equal(pd.read_sql("SELECT * FROM t WHERE n >= ?", con, params=[0]), frame)
    assert [len(x) for x in pd.read_sql_query("SELECT * FROM t", con, chunksize=20)] == [20, 10]
    con.close()


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_pandas_writes_dates_and_times(con):
    frame = pd.DataFrame({"day": [MOMENT.date()], "time": [dt.time(13, 5)], "at": [MOMENT]})
    frame.to_sql("t", con, index=False)
    assert con.sql("SELECT * FROM t").fetchall() == [("2024-02-29", "13:05:00", str(MOMENT))]
