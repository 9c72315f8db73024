"""Living in a Python process: the GIL, signals, exceptions, threads, fork, memory and exit."""

import contextlib
import ctypes
import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars  # noqa: F401, so that no Ctrl-C falls in its import
import pyarrow as pa
import pytest

import sheaf

ENDLESS = "SELECT sum(value % 7) FROM generate_series(1, 1000000000000000)"
LONG = "SELECT value FROM generate_series(1, 1000000000000000)"
READERS = ["fetchall", "arrow", "df", "pl"]


def run_python(code):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=60, check=False
    )


def soon(action):
    """It runs on another thread, so it never does if the query keeps the GIL."""
    threading.Timer(0.1, action).start()


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.parametrize("reader", READERS)
def test_ctrl_c_stops_a_query_and_leaves_the_connection_usable(parallel, reader):
    parallel.execute("SET parallel_leader_participation = off")
    half_read = parallel.execute(LONG)
    late = "SELECT value FROM generate_series(1, 1000000000000000) WHERE value / 100000 + 0 = 0"
    for sql in ENDLESS, late:
        soon(press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            getattr(parallel.sql(sql), reader)()
    assert parallel.execute("SELECT 1").fetchall() == [(1,)]
    with pytest.raises(sheaf.OperationalError, match="interrupted"):
        half_read.fetchall()


def test_ctrl_c_stops_a_wait_for_a_lock_and_a_nested_query(con, tmp_path):
    writer, waiter = sheaf.connect(tmp_path / "a"), sheaf.connect(tmp_path / "a", timeout=1e9)
    writer.execute("BEGIN IMMEDIATE")
    con.create_function("nested", 0, lambda: writer.execute(ENDLESS).fetchone()[0])
    for connection, sql in (waiter, "CREATE TABLE t (a)"), (con, "SELECT nested()"):
        soon(press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            connection.execute(sql)


def test_a_program_with_its_own_handler_keeps_its_query(con):
    def press():
        press_ctrl_c()
        return 1

    pressed = []
    signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    con.create_function("press", 0, press)
    sql = "SELECT count(*) FROM generate_series(1, 100000) WHERE iif(value = 1, press(), 1)"
    assert con.execute(sql).fetchone() == (100000,)
    assert pressed


def test_another_thread_can_interrupt(con):
    def interrupt():
        while not has_ended.wait(0.05):
            con.interrupt()

    has_ended, thread = threading.Event(), threading.Thread(target=interrupt)
    thread.start()
    with pytest.raises(sheaf.OperationalError, match="interrupted"):
        con.execute(ENDLESS)
    has_ended.set()
    thread.join()
    con.interrupt()
    assert con.execute("SELECT 1").fetchall() == [(1,)]


def test_an_interrupt_just_before_the_first_step_is_not_lost(con):
    class Interrupting:
        def __conform__(self, protocol):
            con.interrupt()
            return 1

    with pytest.raises(sheaf.OperationalError, match="interrupted"):
        con.execute(f"{ENDLESS} WHERE ?", [Interrupting()])

    # A load may be over before it looks. Either way it leaves no savepoint behind.
    con.isolation_level = None
    con.execute("CREATE TABLE t (a)")
    with contextlib.suppress(sheaf.OperationalError):
        con.executemany("INSERT INTO t VALUES (?)", [[Interrupting()]] * 20)
    assert not con.in_transaction
    assert con.execute("SELECT count(*) % 20 FROM t").fetchone() == (0,)


class Mine(Exception):
    pass


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("row", [1, 70_000])
@pytest.mark.parametrize("raised", [Mine("mine"), SystemExit(3)])
def test_an_exception_comes_back_as_it_was(con, reader, row, raised, capfd):
    def fail_at_row(value):
        if value == row:
            raise raised
        return value

    con.create_function("f", 1, fail_at_row)
    with pytest.raises(type(raised)) as caught:
        getattr(con.sql("SELECT f(value) FROM generate_series(1, 80000)"), reader)()
    assert caught.value is raised
    assert caught.traceback[-1].name == "fail_at_row"
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("method", ["__init__", "step", "finalize"])
def test_so_does_that_of_an_aggregate(con, method):
    def fail(*args):
        raise Mine(method)

    methods = {"step": lambda self, value: None, "finalize": lambda self: 1, method: fail}
    con.create_aggregate("f", 1, type("Failing", (), methods))
    with pytest.raises(Mine, match=method):
        con.execute("SELECT f(value) FROM generate_series(1, 9) GROUP BY value % 2")


def test_the_rows_before_a_failure_come_first(con):
    con.execute("SET vector_size = 1")
    con.create_function("f", 1, lambda value: 1 // (4 - value))
    cursor = con.execute("SELECT f(value) FROM generate_series(1, 9)")
    assert cursor.fetchmany(3) == [(0,), (0,), (1,)]
    with pytest.raises(ZeroDivisionError):
        cursor.fetchone()


def test_a_function_cannot_pull_its_query_from_under_itself(con):
    cursor = con.cursor()
    for action in con.close, cursor.close, cursor.fetchall, lambda: cursor.execute("SELECT 1"):
        con.create_function("f", 0, action)
        with pytest.raises(sheaf.ProgrammingError):
            cursor.execute("SELECT f()")
    others = [con.execute(LONG)]
    with pytest.raises(sheaf.OperationalError, match="while a statement is running"):
        con.create_function("f", 0, None)
    others.clear()
    con.create_function("f", 0, others.clear)
    others.append(con.execute(LONG))
    assert cursor.execute("SELECT f()").fetchall() == [(None,)]
    con.create_function("f", 0, None)
    con.create_function("g", 0, list)
    with pytest.raises(sheaf.ProgrammingError, match="'list' is not supported"):
        con.execute("SELECT g()")


def test_closing_ends_streams_and_leaves_their_batches(parallel):
    reader = pa.RecordBatchReader.from_stream(parallel.sql(LONG))
    unread = parallel.sql(LONG).__arrow_c_stream__()
    batch = reader.read_next_batch()
    parallel.close()
    with pytest.raises(OSError, match="closed database"):
        reader.read_next_batch()
    del reader, unread
    assert batch[0][0].as_py() == 1


def test_a_stream_keeps_its_connection_open():
    reader = pa.RecordBatchReader.from_stream(sheaf.connect().sql(f"{LONG} LIMIT 200000"))
    gc.collect()
    with ThreadPoolExecutor() as pool:
        assert len(pool.submit(reader.read_all).result()) == 200000


def test_threads_can_share_a_connection():
    def work(number):
        for i in range(100):
            con.executemany("INSERT INTO t VALUES (?)", [(number,)] * 10)
            con.execute(LONG).fetchone()
            assert con.execute("SELECT same(?)", (i,)).fetchall() == [(i,)]
        return con.sql("SELECT count(*) FROM t, frame WHERE a = ?", [number]).df().iloc[0, 0]

    con = sheaf.connect(check_same_thread=False)
    con.execute("CREATE TABLE t (a)")
    con.create_function("same", 1, lambda value: value)
    con.register("frame", pd.DataFrame({"n": [1, 2]}))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [2000] * 4


def test_closing_waits_for_another_threads_query():
    def linger():
        started.set()
        time.sleep(0.1)

    con, started = sheaf.connect(check_same_thread=False), threading.Event()
    con.create_function("linger", 0, linger)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(con.execute, "SELECT linger()")
        started.wait()
        con.close()
        assert running.exception() is None or "closed database" in str(running.exception())


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_after_a_fork_only_new_connections_work(tmp_path):
    def child():
        for call in con.cursor, con.commit, cursor.fetchall, result.fetchall:
            with pytest.raises(sheaf.ProgrammingError, match="before fork"):
                call()
        con.close()
        assert sheaf.connect(tmp_path / "a").execute("SELECT * FROM t").fetchall() == [(1,)]
        assert sheaf.sql("SELECT 2").fetchall() == [(2,)]
        soon(press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            sheaf.sql(ENDLESS).fetchall()

    con = sheaf.connect(tmp_path / "a")
    con.execute("CREATE TABLE t AS SELECT 1")
    cursor, result = con.execute(LONG), sheaf.sql("SELECT 1")
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0
    assert cursor.fetchmany(10000)[-1] == (10000,)


def test_a_process_can_exit_with_everything_open():
    finished = run_python(f"""
import sheaf, threading, pyarrow as pa
con = sheaf.connect()
con.create_function("f", 0, lambda: con)
con.register("t", pa.table({{"a": [1]}}))
cursor, stream = con.execute("{LONG}, t"), pa.RecordBatchReader.from_stream(con.sql("{LONG}"))
threading.Thread(target=sheaf.sql("{ENDLESS}").fetchall, daemon=True).start()
""")
    assert (finished.returncode, finished.stderr) == (0, "")


def test_a_process_can_exit_while_a_worker_converts_a_frame():
    finished = run_python("""
import sheaf, sys, time, pandas as pd
con = sheaf.connect()
con.executescript(
    "SET max_parallel_workers_per_gather = 3; SET morsel_size = 97; SET vector_size = 64;"
    "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;"
    "SET parallel_leader_participation = off"
)
con.register("t", pd.DataFrame({"n": pd.period_range("2000", periods=200_000, freq="s")}))
late = "CASE WHEN value > 500 THEN (SELECT n FROM t WHERE n > value % 9 LIMIT 1) END"
cursor = con.execute(f"SELECT {late} FROM generate_series(1, 100000)")
for _ in range(1000):
    if len(sys._current_frames()) == 1:
        time.sleep(0.001)
""")
    assert (finished.returncode, finished.stderr) == (0, "")


def test_the_import_loads_next_to_nothing():
    finished = run_python(
        "import sys; before = set(sys.modules); import sheaf; print(*set(sys.modules) - before)"
    )
    assert {name.partition(".")[0] for name in finished.stdout.split()} - {"__future__"} == {
        "sheaf"
    }


@pytest.mark.parametrize("reader", READERS)
def test_a_notice_is_one_warning_at_the_callers_line(con, tmp_path, reader):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n3,4,5\n6,7\n")
    result = con.sql(f"SELECT * FROM read_csv('{tmp_path}/a.csv', ignore_errors => true)")
    for _ in range(2):
        with pytest.warns(sheaf.Notice) as notices:
            assert len(getattr(result, reader)()) == 2
        assert [notice.filename for notice in notices] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(sheaf.Notice):
            getattr(result, reader)()
        assert con.execute("SELECT 1").fetchall() == [(1,)]


def test_errors_tell_their_place_and_can_be_pickled(con):
    with pytest.raises(sheaf.OperationalError) as error:
        con.sql("SELECT nothing")
    copy = pickle.loads(pickle.dumps(error.value))
    assert (copy.args, copy.offset, copy.sqlite_errorcode) == (error.value.args, 7, 1)
    con.execute("SET memory_limit = '8MB'")
    with pytest.raises(MemoryError, match="memory_limit"):
        con.execute(f"CREATE TABLE t AS SELECT random() FROM ({LONG})")


def test_a_result_shows_as_an_escaped_table(con):
    result = con.sql("""SELECT '<script>&' AS "<b>", char(27, 10) AS c, NULL AS n""")
    assert repr(result).splitlines() == [
        "<b>        c       n",
        "---------  ------  ----",
        "<script>&  \\x1b\\n  NULL",
        "(1 row)",
    ]
    page = result._repr_html_()
    assert "<th>&lt;b&gt;</th>" in page and "<td>&lt;script&gt;&amp;</td>" in page
    assert con.sql(LONG)._repr_html_().count("<td>") == 20
    assert repr(con.sql("CREATE TABLE t (a)")) == ""


def test_a_connection_is_freed_even_if_its_function_refers_to_it():
    def connect():
        con = sheaf.connect()
        con.create_function("f", 0, lambda: con.total_changes)
        con.execute("SELECT f()")
        return weakref.ref(con)

    watcher = connect()
    gc.collect()
    assert watcher() is None


def malloc_bytes():
    class Counts(ctypes.Structure):
        _fields_ = [("fields", ctypes.c_size_t * 10)]

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Counts
    fields = mallinfo().fields
    return fields[4] + fields[7]  # in blocks of their own, and in the heap


def test_100_000_queries_leak_nothing():
    """A leak of one object in any of the ten, or of eight bytes, would show."""

    def fail():
        raise Mine

    def ten_queries(i):
        con.execute("SELECT ?, ?, ?, ?", (i, 0.5, f"text {i}", bytearray(9))).fetchall()
        con.execute(f"SELECT {i} AS name{i % 1000}").fetchone()
        con.execute("SELECT same(:a) FROM generate_series(1, 40)", {"a": str(i)}).fetchone()
        con.executemany("INSERT INTO t VALUES (?)", [(i,)] * 8)
        con.rollback()
        con.register("arrow", table)
        con.sql("SELECT * FROM arrow").arrow()
        con.sql("SELECT 1").__arrow_c_stream__()
        for sql in "SELECT fail()", "SELECT nothing", "SELECT ?":
            with pytest.raises((Mine, sheaf.Error)):
                con.execute(sql)
        con.create_function("same", 1, lambda value: value)

    def usage(rounds):
        for i in rounds:
            ten_queries(i)
        gc.collect()
        engine = con.execute("SELECT sum(total_bytes) FROM sheaf_memory_contexts").fetchone()[0]
        return sys.getallocatedblocks(), malloc_bytes(), engine

    con = sheaf.connect(cached_statements=4)
    table = pa.table({"a": [1], "b": pa.array(["x"]).dictionary_encode()})
    con.execute("CREATE TABLE t (a)")
    con.create_function("fail", 0, fail)
    con.create_function("same", 1, str)
    before, after = usage(range(1000)), usage(range(10_000))
    nblocks, nbytes, engine_bytes = (b - a for a, b in zip(before, after, strict=True))
    assert nblocks < 1000 and nbytes < 80_000 and engine_bytes < 80_000
