#!/usr/bin/env python3
"""Check that time and memory grow in step with a statement's size, up to the stated limits.

usage: check-growth.py SHEAF [TEXT]

Each shape whose name contains TEXT runs at its full size and at a tenth. Ten times the size should
cost about ten times as much, and a quadratic step costs a hundred.
"""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import NamedTuple

MAX_RATIO = 30
MAX_SECONDS = 10

# Below this, starting the process hides the statement.
FLOOR_SECONDS = 0.005

SETUP = """
SET max_parallel_workers_per_gather = 0; SET huge_pages = off; SET memory_limit = '2GB';
CREATE TABLE t AS SELECT value AS a, 'text ' || value AS s FROM generate_series(1, 10);
"""

# The shell tells its own peak, since the one in wait4() counts this script's memory too.
PRINT_PEAK = """
COPY (SELECT CAST(substr(column1, 7) AS INTEGER)
      FROM read_csv('/proc/self/status', delimiter => '|', header => false)
      WHERE column1 GLOB 'VmHWM:*') TO '/dev/stderr';
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def each(n: int, item: str, separator: str = ", ") -> str:
    """`item` n times, with its number for # and the number before for @."""
    return separator.join(item.replace("#", str(i + 1)).replace("@", str(i)) for i in range(n))


def wide(n: int, query: str) -> str:
    return f"CREATE TABLE w AS SELECT {each(n, 'a + # AS c#')} FROM t; {query}"


def nest(n: int, before: str, core: str, after: str) -> str:
    return before * n + core + after * n


def ctes(n: int, body: str) -> str:
    return f"WITH c0 AS (SELECT a FROM t), {each(n, f'c# AS ({body})')} SELECT count(*) FROM c{n}"


def views(n: int, body: str) -> str:
    chain = each(n, f"CREATE VIEW v# AS {body};", " ")
    return f"CREATE VIEW v0 AS SELECT a FROM t; {chain} SELECT count(*) FROM v{n}"


def where(condition: str) -> str:
    return f"SELECT count(*) FROM t WHERE {condition}"


def keys(n: int, key: str, query: str) -> str:
    return f"CREATE TABLE k AS SELECT {key} AS a FROM generate_series(1, {n}); {query}"


# They differ only in the bit that tells a letter's case, but have no letters.
NEAR_IN_CASE = " || ".join(f"iif(value >> {bit} & 1, '@', '`')" for bit in range(17))

SHAPES: dict[str, tuple[int, Callable[[int], str]]] = {
    "IN list of integers": (100_000, lambda n: where(f"a IN ({each(n, '#')})")),
    "IN list of text": (100_000, lambda n: where("s NOT IN (" + each(n, "'text #'") + ")")),
    "IN list of expressions": (100_000, lambda n: where(f"a IN ({each(n, 'a + #')})")),
    "IN list of parameters": (100_000, lambda n: where(f"a IN ({each(n, '?')})")),
    "IN list of numbered parameters": (100_000, lambda n: where(f"a IN ({each(n, '?#')})")),
    "IN list of named parameters": (30_000, lambda n: where(f"a IN ({each(n, ':p#')})")),
    "IN list of subqueries": (10_000, lambda n: where(f"a IN ({each(n, '(SELECT #)')})")),
    "VALUES": (100_000, lambda n: f"SELECT count(*) FROM (VALUES {each(n, '(#, #.5)')})"),
    "VALUES of expressions": (100_000, lambda n: f"SELECT * FROM (VALUES {each(n, '(abs(#))')})"),
    "VALUES inserted": (100_000, lambda n: "INSERT INTO t VALUES " + each(n, "(#, 'v#')")),
    "CASE": (100_000, lambda n: f"SELECT CASE a {each(n, 'WHEN # THEN @', ' ')} END FROM t"),
    "keys alike in their low bits": (
        100_000,
        lambda n: keys(n, "value << 44", "SELECT count(DISTINCT a) FROM k JOIN k x USING (a)"),
    ),
    "keys almost alike in case": (
        100_000,
        lambda n: keys(n, NEAR_IN_CASE, "CREATE UNIQUE INDEX i ON k (a COLLATE NOCASE)"),
    ),
    "columns selected": (2000, lambda n: wide(n, f"SELECT {each(n, 'c#')} FROM w")),
    "columns sorted": (2000, lambda n: wide(n, f"SELECT * FROM w ORDER BY {each(n, 'c#')}")),
    "columns grouped": (2000, lambda n: wide(n, f"SELECT * FROM w GROUP BY {each(n, 'c#')}")),
    "columns summed": (2000, lambda n: wide(n, f"SELECT {each(n, 'sum(c#)')} FROM w")),
    "columns joined": (2000, lambda n: wide(n, "SELECT * FROM w NATURAL JOIN w AS x")),
    "columns united": (2000, lambda n: wide(n, "SELECT * FROM w UNION SELECT * FROM w")),
    "columns updated": (2000, lambda n: wide(n, f"UPDATE w SET {each(n, 'c# = c# + 1')}")),
    "columns of windows": (2000, lambda n: f"SELECT {each(n, 'sum(a + #) OVER ()')} FROM t"),
    "columns of one name": (2000, lambda n: f"CREATE TABLE w AS SELECT {each(n, 'a')} FROM t"),
    "chain of AND": (990, lambda n: where(each(n, "a <> -#", " AND "))),
    "chain of OR": (990, lambda n: where(each(n, "(a = # AND s > '#')", " OR "))),
    "chain of ||": (990, lambda n: f"SELECT {each(n, 's', ' || ')} FROM t"),
    "chain of UNION": (500, lambda n: each(n, "SELECT a + # FROM t", " UNION ")),
    "chain of EXCEPT": (500, lambda n: each(n, "SELECT a + # FROM t", " EXCEPT ")),
    "chain of joins": (60, lambda n: "SELECT 1 FROM t " + each(n, "JOIN t t# USING (a)", " ")),
    "chain of EXISTS": (
        900,
        lambda n: where(each(n, "EXISTS (SELECT 1 FROM t u WHERE u.a = t.a + #)", " AND ")),
    ),
    "CTEs side by side": (1990, lambda n: ctes(n, "SELECT a + # FROM t")),
    "CTEs on CTEs": (400, lambda n: ctes(n, "SELECT a + 1 AS a FROM c@")),
    "CTEs that double a column": (400, lambda n: ctes(n, "SELECT a + a AS a FROM c@ WHERE a")),
    "CTEs that double": (200, lambda n: ctes(n, "SELECT a FROM c@ JOIN c@ x USING (a)")),
    "views on views": (400, lambda n: views(n, "SELECT a + 1 AS a FROM v@ WHERE a > -#")),
    "nested in FROM": (90, lambda n: nest(n, "SELECT a + a AS a FROM (", "SELECT a FROM t", ")")),
    "nested in IN": (80, lambda n: nest(n, "SELECT a FROM t WHERE a IN (", "SELECT 1", ")")),
    "nested values": (80, lambda n: "SELECT " + nest(n, "(SELECT ", "a", ")") + " FROM t"),
    "nested BETWEEN": (490, lambda n: where(nest(n, "(", "a", " BETWEEN 0 AND 9)"))),
    "nested CASE": (490, lambda n: where(nest(n, "CASE ", "a", " WHEN 1 THEN 2 ELSE 1 END"))),
    "nested calls": (490, lambda n: where(nest(n, "nullif(coalesce(", "a", ", 1), 2)"))),
}


def measure(sheaf: str, sql: str) -> Cost:
    """The processor time and the peak of resident memory of a shell that runs `sql`."""
    with tempfile.TemporaryFile("w+") as script, tempfile.TemporaryFile("w+") as errors:
        script.write(f"{SETUP}{sql};{PRINT_PEAK}")
        script.seek(0)
        shell = subprocess.Popen(
            [sheaf, "--bail", "--csv"], stdin=script, stdout=subprocess.DEVNULL, stderr=errors
        )
        resource.prlimit(shell.pid, resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
        _, shell.returncode, usage = os.wait4(shell.pid, 0)
        errors.seek(0)
        if shell.returncode != 0:
            raise RuntimeError(errors.readline(120).strip() or "it crashed, or took too long")
        return Cost(usage.ru_utime + usage.ru_stime, int(errors.readlines()[-1]) / 1024)


def least_cost(sheaf: str, sql: str) -> Cost:
    """The quickest of three runs, since a busy machine can only add time."""
    return min((measure(sheaf, sql) for _ in range(3)), key=lambda cost: cost.seconds)


def grows_linearly(sheaf: str, name: str) -> bool:
    size, write = SHAPES[name]
    try:
        tenth, full = least_cost(sheaf, write(size // 10)), least_cost(sheaf, write(size))
    except RuntimeError as error:
        print(f"{name:32}{size:8}  FAILED: {error}", flush=True)
        return False
    ratio = max(
        full.seconds / max(tenth.seconds, FLOOR_SECONDS),
        full.megabytes / tenth.megabytes,
    )
    costs = "".join(f"{cost.seconds:9.3f} s{cost.megabytes:6.0f} MB" for cost in (tenth, full))
    print(f"{name:32}{size:8}{costs}{'  FAILED' if ratio > MAX_RATIO else ''}", flush=True)
    return ratio <= MAX_RATIO


def main() -> int:
    if len(sys.argv) not in (2, 3):
        print(__doc__, file=sys.stderr)
        return 2
    print(f"{'Shape':32}{'Size':>8}{'A tenth':>20}{'In full':>20}")
    names = [name for name in SHAPES if "".join(sys.argv[2:]) in name]
    nfailed = sum(not grows_linearly(sys.argv[1], name) for name in names)
    return 1 if nfailed or not names else 0


if __name__ == "__main__":
    sys.exit(main())
