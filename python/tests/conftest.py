import signal
import sqlite3

import pytest

import sheaf


@pytest.fixture(autouse=True)
def usual_sigint():
    """A job that a shell starts in the background ignores the signal."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def con():
    connection = sheaf.connect()
    yield connection
    connection.close()


@pytest.fixture
def parallel(con):
    """Workers take part in every query, however small."""
    con.executescript(
        "SET max_parallel_workers_per_gather = 3; SET morsel_size = 97; SET vector_size = 64;"
        "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0"
    )
    return con


@pytest.fixture(params=[sqlite3, sheaf], ids=["sqlite3", "sheaf"])
def module(request):
    return request.param


@pytest.fixture(scope="module")
def client():
    """Two workers, each a process. All of the cluster listens on the loopback alone."""
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        memory_limit="1GiB",
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster, set_as_default=False) as connected:
        yield connected
