"""Time the suites of docs/performance.md, beside DuckDB if it is there, and compare the answers.

The engines take turns at each query, and a figure is the median after a run to warm up. DuckDB runs
both in memory and on a file, and the faster counts. In the suite "polars", Polars takes its place.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from chart import Bar, Chart, machine
from engines import (
    Engine,
    Rows,
    answers_agree,
    start_duckdb,
    start_polars,
    start_sheaf,
    text_literal,
)
from suite import (
    SUITES,
    Case,
    Suite,
    Table,
    load_case,
    read_suite,
    read_tpc,
    write_case,
)

ROOT = Path(__file__).resolve().parent.parent
TIMES_PAGE = ROOT / "docs/query-times.md"
NEED_TPC = ["tpch", "tpcds", "parquet", "parquet_64mb"]
ON_GROUPJOIN = ["load", "write", "polars"]
ENOUGH_MS = 1000  # an engine whose timed runs of a query have taken this long makes no more


@dataclass
class Result:
    name: str
    our_ms: float
    their_ms: float | None

    def speed_up(self) -> float:
        return (self.their_ms or 0) / self.our_ms

    def row(self) -> str:
        peer = f" {self.their_ms:8,.1f} | {self.speed_up():5.1f} |" if self.their_ms else ""
        return f"| {self.name:16} | {self.our_ms:8,.1f} |{peer}"


def write_csv(sheaf: str, table: Table) -> None:
    if not table.csv.exists():
        script = "\n".join([table.create, table.insert, table.copy("to")])
        subprocess.run([sheaf, "--bail"], input=script, text=True, check=True)


def parquet_suite(options: argparse.Namespace, our_settings: list[str]) -> Suite:
    """TPC-H straight from Parquet files, which DuckDB writes if it is there."""
    tpch, views = read_tpc("tpch", options.tpc), ""
    for table in tpch.tables:
        path = options.data / f"{table.name}.parquet"
        if not path.exists():
            script = f"{table.create}{table.copy('from')}copy {table.name} to {text_literal(path)};"
            subprocess.run([options.duckdb or options.sheaf], input=script, text=True, check=True)
        views += f"create view {table.name} as select * from {text_literal(path)};"
    return Suite([], tpch.cases, views=views, our_settings=our_settings)


def choose_suite(name: str, options: argparse.Namespace) -> Suite:
    if name.startswith("parquet"):
        return parquet_suite(options, ["set memory_limit = '64MB';"] if "64mb" in name else [])
    if name in ("tpch", "tpcds"):
        return read_tpc(name, options.tpc)
    suite = read_suite("groupjoin" if name in ON_GROUPJOIN else name, options.data)
    for table in suite.tables:
        write_csv(options.sheaf, table)
    if name == "load":
        tables = suite.tables + (read_tpc("tpch", options.tpc).tables if options.tpc else [])
        return Suite([], [load_case(table) for table in tables if table.name in ("x", "lineitem")])
    if name == "write":
        return Suite(suite.tables[:1], [write_case(suite.tables[0], options.data)])
    return suite


def peer_of(suite_name: str) -> str:
    return "Polars" if suite_name == "polars" else "DuckDB"


def start_engines(
    suite: Suite, peer: str, options: argparse.Namespace, stack: ExitStack
) -> list[Engine]:
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=options.data)))
    engines = [start_sheaf(options.sheaf, scratch / "race.sheaf" if suite.memory_mb else None)]
    if peer == "Polars":
        engines.append(start_polars(options.polars))
    elif options.duckdb:
        engines.append(start_duckdb(options.duckdb, scratch / "race.duckdb"))
        if not suite.memory_mb and not suite.views:
            engines.append(start_duckdb(options.duckdb, None))
    for engine in engines:
        stack.enter_context(closing(engine))
    for engine in engines:
        for table in suite.tables:
            # Unless it is told otherwise, DuckDB reads "" as NULL.
            quoting = "" if engine is engines[0] else ", allow_quoted_nulls false"
            engine.run(table.create + table.copy("from", quoting))
        engine.run(suite.views + "checkpoint;")
        if suite.memory_mb:
            unit = "MB" if engine is engines[0] else "MiB"
            engine.run(f"set memory_limit = '{suite.memory_mb}{unit}';")
    engines[0].run("".join(suite.our_settings))
    return engines


def run_body(engine: Engine, body: list[str]) -> tuple[float, Rows]:
    runs = [engine.run(statement) for statement in body]
    return runs[0][0] * 1000, [row for _, rows in runs for row in rows]


def run_case(case: Case, engines: list[Engine], nruns: int) -> Result:
    times: list[list[float]] = [[] for _ in engines]
    expected = None
    for _ in range(nruns + 1):
        for engine, engine_times in zip(engines, times, strict=True):
            if sum(engine_times[1:]) > ENOUGH_MS:
                continue
            ms, rows = run_body(engine, case.ours if engine is engines[0] else case.theirs)
            expected = rows if expected is None else expected
            if not answers_agree(expected, rows):
                sys.exit(f"{case.name}: sheaf gave {expected[:3]}, and {engine.name} {rows[:3]}")
            engine_times.append(ms)
    ours, *theirs = (statistics.median(engine_times[1:]) for engine_times in times)
    return Result(case.name, ours, min(theirs, default=None))


def run_suite(name: str, options: argparse.Namespace) -> list[Result]:
    suite, results = choose_suite(name, options), []
    with ExitStack() as stack:
        engines = start_engines(suite, peer_of(name), options, stack)
        print(f"{name}: sheaf, ms" + (f"; {peer_of(name)}, ms; speed-up" if engines[1:] else ""))
        for case in suite.cases:
            results.append(run_case(case, engines, options.runs))
            print(results[-1].row(), flush=True)
    ours, theirs = sum(r.our_ms for r in results), sum(r.their_ms or 0 for r in results)
    print(Result("in all", ours, theirs).row())
    return results


def summarise(name: str, results: list[Result]) -> Bar:
    worst = min(results, key=Result.speed_up)
    mean = statistics.geometric_mean(result.speed_up() for result in results)
    return Bar(name, mean, f"least: {worst.name}, {worst.speed_up():.1f}")


def publish(results: dict[str, list[Result]], chart: Chart) -> None:
    chart.publish("race")
    times = TIMES_PAGE.read_text().partition("\n## ")[0]
    for name, rows in results.items():
        times += f"\n## `{name}`\n\n| Query | sheaf, ms | {peer_of(name)}, ms | Speed-up |\n"
        times += "|---|--:|--:|--:|\n"
        times += "".join(re.sub(" +", " ", result.row()) + "\n" for result in rows)
    TIMES_PAGE.write_text(times)


def parse_options() -> argparse.Namespace:
    names = [*sorted(path.stem for path in SUITES.glob("*.sql")), *NEED_TPC, *ON_GROUPJOIN]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of: {', '.join(names)}")
    parser.add_argument("--sheaf", default=str(ROOT / "build/sheaf"))
    parser.add_argument("--duckdb", default=shutil.which("duckdb"), help="its shell")
    parser.add_argument("--polars", help="a Python that has Polars")
    parser.add_argument("--tpc", type=Path, help="a folder that make_tpc.py has filled")
    parser.add_argument("--data", type=Path, default=ROOT / "build/race", help="for 5 GB of CSV")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--publish", action="store_true", help="update the figures in docs/")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(names):
        parser.error(f"no such suite: {', '.join(unknown)}")
    if not options.tpc and set(options.suites) & set(NEED_TPC):
        parser.error(f"these suites need --tpc: {', '.join(NEED_TPC)}")
    if not options.polars and "polars" in options.suites:
        parser.error("the suite polars needs --polars")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if options.publish and (options.suites or not all([options.tpc, options.duckdb, options.polars])):
        parser.error("--publish needs every suite, --tpc, DuckDB and --polars")
    left_out = ([] if options.tpc else NEED_TPC) + ([] if options.polars else ["polars"])
    options.suites = options.suites or [name for name in names if name not in left_out]
    return options


def main() -> None:
    options = parse_options()
    options.data.mkdir(parents=True, exist_ok=True)
    results = {name: run_suite(name, options) for name in options.suites}
    if options.duckdb:
        bars = [summarise(name, rows) for name, rows in results.items()]
        chart = Chart("The peer's time over sheaf's: the geometric mean of a suite", "times", bars)
        print(chart.text())
        if options.publish:
            publish(results, chart)
    print(f"{machine()}.")


if __name__ == "__main__":
    main()
