"""A shell for Polars' SQL that takes the statements of the benchmarks, and prints CSV."""

import re
import sys

import polars

READERS = {"csv": "read_csv", "parquet": "read_parquet", "ndjson": "read_json"}


def run(tables: "polars.SQLContext[polars.LazyFrame]", sql: str) -> None:
    if found := re.match(r"copy (\w+) from '(.*)'", sql):
        tables.register(found[1], polars.read_csv(found[2]).rechunk())
    elif found := re.match(r"create temp table (\w+) as (.*)", sql):
        tables.register(found[1], tables.execute(found[2]).collect(engine="streaming"))
    elif found := re.match(r"drop table (\w+)", sql):
        tables.unregister(found[1])
    elif sql.startswith("select"):
        sql = re.sub(r"from ('.*\.(\w+)')", lambda f: f"from {READERS[f[2]]}({f[1]})", sql)
        rows = tables.execute(sql).collect(engine="streaming")
        print(rows.write_csv(include_header=False), end="", flush=True)


def main() -> None:
    """Other statements only declare tables or set options, which Polars has no need of."""
    tables = polars.SQLContext()
    for line in sys.stdin:
        for sql in line.split(";"):
            run(tables, sql.strip())


if __name__ == "__main__":
    main()
