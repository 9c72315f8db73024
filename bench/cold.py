"""Time a new process's first query on a file, beside each peer that reads it; compare the answers.

Only the kernel's cache is warm. The time includes starting the shell, but for Polars, whose users
have Python running already. A figure is the median after a run to warm up.
"""

import argparse
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from chart import Bar, Chart, machine
from engines import (
    Engine,
    Rows,
    answers_agree,
    start_duckdb,
    start_polars,
    start_sheaf,
    start_sqlite,
    text_literal,
)
from race import ROOT, write_csv
from suite import Table, read_suite

Shells = dict[str, Callable[[], Engine]]

QUERIES = {
    "peek": "select id3, v1 from {} limit 5;",
    "filter": "select count(*), sum(v3) from {} where id4 < 10 and id1 <> 'id001';",
    "group": "select id1, sum(v1), avg(v3) from {} group by id1 order by id1;",
}


def make_file(path: Path, shell: Callable[[], Engine], script: str) -> None:
    if not path.exists():
        with closing(shell()) as engine:
            engine.run(script)


def prepare_text_file(table: Table, suffix: str, options: argparse.Namespace) -> tuple[str, Shells]:
    """How a query names the file, and who can read it. DuckDB writes it, as a stranger would."""
    path = table.csv.with_suffix(suffix)
    shells: Shells = {
        "sheaf": lambda: start_sheaf(options.sheaf, None),
        "DuckDB": lambda: start_duckdb(options.duckdb, None),
        "Polars": lambda: start_polars(options.polars),
    }
    script = f"copy (from {text_literal(table.csv)}) to {text_literal(path)};"
    make_file(path, shells["DuckDB"], script)
    return text_literal(path), shells


def prepare_sqlite_file(table: Table, options: argparse.Namespace) -> tuple[str, Shells]:
    path = table.csv.with_suffix(".sqlite")
    shells: Shells = {
        "sheaf": lambda: start_sheaf(options.sheaf, path),
        "SQLite": lambda: start_sqlite(options.sqlite, path),
    }
    script = f"{table.create}\n.import --csv --skip 1 {text_literal(table.csv)} {table.name}"
    make_file(path, shells["SQLite"], script)
    return table.name, shells


def prepare_own_files(table: Table, options: argparse.Namespace) -> tuple[str, Shells]:
    ours, theirs = table.csv.with_suffix(".sheaf"), table.csv.with_suffix(".duckdb")
    shells: Shells = {
        "sheaf": lambda: start_sheaf(options.sheaf, ours),
        "DuckDB": lambda: start_duckdb(options.duckdb, theirs),
    }
    script = f"{table.create}{table.copy('from')}checkpoint;"
    make_file(ours, shells["sheaf"], script)
    make_file(theirs, shells["DuckDB"], script)
    return table.name, shells


def run_once(name: str, shell: Callable[[], Engine], sql: str) -> tuple[float, Rows]:
    began = time.perf_counter()
    with closing(shell()) as engine:
        if name == "Polars":
            engine.run("")
            began = time.perf_counter()
        _, rows = engine.run(sql)
        return (time.perf_counter() - began) * 1000, rows


def race(label: str, shells: Shells, sql: str, nruns: int) -> Bar:
    times: dict[str, list[float]] = {name: [] for name in shells}
    expected = None
    for _ in range(nruns + 1):
        for name, shell in shells.items():
            ms, rows = run_once(name, shell, sql)
            expected = rows if expected is None else expected
            if not answers_agree(expected, rows):
                sys.exit(f"{label}: sheaf gave {expected[:3]}, and {name} {rows[:3]}")
            times[name].append(ms)
    medians = {name: statistics.median(each[1:]) for name, each in times.items()}
    print(f"{label:20}", *(f"{name} {ms:,.0f} ms" for name, ms in medians.items()), sep="  ")
    ours = medians.pop("sheaf")
    peer = min(medians, key=lambda name: medians[name])
    return Bar(label, medians[peer] / ours, f"{ours:,.0f} ms, against {peer}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sheaf", default=str(ROOT / "build/sheaf"))
    parser.add_argument("--duckdb", default=shutil.which("duckdb"), help="its shell")
    parser.add_argument("--sqlite", default=shutil.which("sqlite3"), help="its shell")
    parser.add_argument("--polars", default=sys.executable, help="a Python that has Polars")
    parser.add_argument("--data", type=Path, default=ROOT / "build/race", help="for 3 GB of files")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--publish", action="store_true", help="update the figures in docs/")
    options = parser.parse_args()
    if not options.duckdb or not options.sqlite:
        parser.error("this needs the shells of DuckDB and SQLite")
    options.data.mkdir(parents=True, exist_ok=True)
    table = read_suite("groupjoin", options.data).tables[0]
    write_csv(options.sheaf, table)
    files = {
        "CSV": prepare_text_file(table, ".csv", options),
        "JSON": prepare_text_file(table, ".ndjson", options),
        "Parquet": prepare_text_file(table, ".parquet", options),
        "SQLite": prepare_sqlite_file(table, options),
        "own file": prepare_own_files(table, options),
    }
    bars = [
        race(f"{kind}, {query}", shells, sql.format(source), options.runs)
        for kind, (source, shells) in files.items()
        for query, sql in QUERIES.items()
    ]
    chart = Chart("A first query on a file: the fastest peer's time over sheaf's", "times", bars)
    print(chart.text(), f"{machine()}.", sep="\n")
    if options.publish:
        chart.publish("cold")


if __name__ == "__main__":
    main()
