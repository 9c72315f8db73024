"""Write TPC-H and TPC-DS at scale factor 1 into a folder, for the option --tpc of the benchmarks.

It needs DuckDB's Python package with both generators, which release 1.0.0 has built in.
"""

import importlib
import json
import sys
from pathlib import Path

from engines import text_literal
from suite import tpc_folder

GENERATORS = {"tpch": "dbgen", "tpcds": "dsdgen"}


def write_suite(name: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    database = importlib.import_module("duckdb").connect()
    database.execute(f"call {GENERATORS[name]}(sf = 1)")
    columns: dict[str, str] = {}
    for table, create in database.execute("select table_name, sql from duckdb_tables()").fetchall():
        columns[table] = create[create.index("(") + 1 : create.rindex(")")]
        database.execute(f"copy {table} to {text_literal(folder / f'{table}.csv')} (header)")
    queries = database.execute(f"select * from {name}_queries()").fetchall()
    (folder / f"{name}.json").write_text(json.dumps([columns, queries]))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} FOLDER")
    for name in GENERATORS:
        write_suite(name, tpc_folder(name, Path(sys.argv[1])))


if __name__ == "__main__":
    main()
