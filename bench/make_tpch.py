"""Write TPC-H at scale factor 1 into a folder, for race.py --tpch FOLDER.

It needs DuckDB's Python package with the tpch extension, which release 1.0.0 has built in.
"""

import importlib
import json
import sys
from pathlib import Path

from engines import text_literal


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} FOLDER")
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    database = importlib.import_module("duckdb").connect()
    database.execute("call dbgen(sf = 1)")
    columns: dict[str, str] = {}
    for name, create in database.execute("select table_name, sql from duckdb_tables()").fetchall():
        columns[name] = create[create.index("(") + 1 : create.rindex(")")]
        database.execute(f"copy {name} to {text_literal(folder / f'{name}.csv')} (header)")
    queries = database.execute("select * from tpch_queries()").fetchall()
    (folder / "tpch.json").write_text(json.dumps([columns, queries]))


if __name__ == "__main__":
    main()
