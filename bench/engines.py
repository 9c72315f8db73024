"""SQL shells, each kept open on a pipe so that starting one is never timed."""

import csv
import math
import subprocess
import sys
import time
from pathlib import Path

Rows = list[list[str]]
END_MARK = "end of answer"


class Engine:
    """A shell that prints CSV without a header, and exits at the first error."""

    def __init__(self, name: str, command: list[str]) -> None:
        self.name = name
        self.shell = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def run(self, sql: str) -> tuple[float, Rows]:
        """The seconds until the last row has been read, and the rows."""
        assert self.shell.stdin and self.shell.stdout
        lines: list[str] = []
        began = time.perf_counter()
        self.shell.stdin.write(f"{sql}\nselect '{END_MARK}';\n")
        self.shell.stdin.flush()
        for line in self.shell.stdout:
            if line.strip('"\r\n') == END_MARK:
                return time.perf_counter() - began, list(csv.reader(lines))
            lines.append(line)
        sys.exit(f"{self.name} stopped at: {sql}")

    def close(self) -> None:
        self.shell.kill()
        self.shell.wait()


def start_sheaf(program: str, database: Path | None) -> Engine:
    file = [str(database)] if database else []
    return Engine("sheaf", [program, "--csv", "--no-header", "--bail", *file])


def start_duckdb(program: str, database: Path | None) -> Engine:
    file = [str(database)] if database else []
    order = "set default_null_order = 'nulls_first_on_asc_last_on_desc'"  # as in SQLite
    return Engine("DuckDB", [program, "-batch", "-bail", "-csv", "-noheader", "-cmd", order, *file])


def start_sqlite(program: str, database: Path) -> Engine:
    return Engine("SQLite", [program, "-batch", "-bail", "-csv", str(database)])


def start_polars(python: str) -> Engine:
    return Engine("Polars", [python, "-B", str(Path(__file__).with_name("polars_shell.py"))])


def text_literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def cells_agree(ours: str, theirs: str) -> bool:
    if ours == theirs or {ours, theirs} == {"", "NULL"}:
        return True
    try:
        return "." in ours + theirs and math.isclose(float(ours), float(theirs), rel_tol=1e-9)
    except ValueError:
        return False


def answers_agree(ours: Rows, theirs: Rows) -> bool:
    return list(map(len, ours)) == list(map(len, theirs)) and all(
        all(map(cells_agree, our_row, their_row))
        for our_row, their_row in zip(ours, theirs, strict=True)
    )
