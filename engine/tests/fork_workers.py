"""Use libsheaf.so, whose path is the argument, in the forked workers of multiprocessing."""

import ctypes
import multiprocessing
import sys
import tempfile

OK, BUSY, MISUSE, ROW = 0, 5, 21, 100
FILL = "INSERT INTO t SELECT value FROM generate_series(1, 500000)"

sheaf = ctypes.CDLL(sys.argv[1])


def connect():
    db = ctypes.c_void_p()
    assert sheaf.sheaf_open(path.encode(), ctypes.byref(db)) == OK
    return db


def execute(db, sql):
    return sheaf.sheaf_exec(db, sql.encode(), None, None, None)


def ask(db, sql):
    statement = ctypes.c_void_p()
    assert sheaf.sheaf_prepare(db, sql.encode(), -1, ctypes.byref(statement), None) == OK
    assert sheaf.sheaf_step(statement) == ROW
    answer = sheaf.sheaf_column_int(statement, 0)
    sheaf.sheaf_finalize(statement)
    return answer


def work(remainder):
    assert execute(parent, "SELECT count(DISTINCT a) FROM t") == MISUSE
    assert sheaf.sheaf_close(parent) == OK
    own = connect()
    assert execute(own, "DELETE FROM t") == BUSY
    count = ask(own, f"SELECT count(DISTINCT a) FROM t WHERE a % 4 = {remainder}")
    assert sheaf.sheaf_close(own) == OK
    return count


with tempfile.TemporaryDirectory() as directory:
    path = f"{directory}/shared.sheaf"
    parent = connect()
    assert execute(parent, f"CREATE TABLE t(a); {FILL}; BEGIN; {FILL}") == OK
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        assert pool.map_async(work, range(4), chunksize=1).get(timeout=60) == [125000] * 4
    assert execute(parent, "COMMIT") == OK
    assert sheaf.sheaf_close(parent) == OK
    assert ask(connect(), "SELECT count(*) FROM t WHERE a % 2 = 0") == 500000
print("Forked workers were refused the parent's handle, and used their own.")
