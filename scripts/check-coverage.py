#!/usr/bin/env python3
"""Sum up gcov's counts for the library, and fail if too few of its lines have run.

usage: check-coverage.py BUILD LAYER...

The lines that never ran are written to BUILD/missed.txt.
"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

MIN_PERCENT = 90

# For each file, whether each line that has code has run.
Lines = dict[str, dict[int, bool]]


def read_counts(build: Path, layers: list[str]) -> Lines:
    """A line of a header has run if it has in any file that includes it."""
    notes = [
        str(path)
        for layer in layers
        for path in (build / "obj" / layer).rglob("*.gcno")
        if "tests" not in path.parts and path.relative_to(build / "obj").with_suffix(".c").exists()
    ]
    command = ["gcov", "--json-format", "--stdout", *notes]
    output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    lines: Lines = defaultdict(lambda: defaultdict(bool))
    for report in output.splitlines():
        for source in json.loads(report)["files"]:
            path = Path(source["file"])
            for line in source["lines"] if path.parts[0] in layers else []:
                lines[str(path)][line["line_number"]] |= line["count"] > 0
    return lines


def write_missed(lines: Lines, path: Path) -> None:
    with path.open("w") as missed:
        for name, has_run in sorted(lines.items()):
            for number, text in enumerate(Path(name).read_text().splitlines(), 1):
                if not has_run.get(number, True):
                    print(f"{name}:{number}: {text.strip()}", file=missed)


def report(title: str, lines: Lines, prefix: str) -> float:
    flags = [flag for name in lines if name.startswith(prefix) for flag in lines[name].values()]
    percent = 100 * sum(flags) / max(len(flags), 1)
    print(f"{title:10}{percent:6.1f}% of {len(flags)} lines")
    return percent


def main() -> int:
    if len(sys.argv) < 3:
        print(__doc__, file=sys.stderr)
        return 2
    build, layers = Path(sys.argv[1]), sys.argv[2:]
    lines = read_counts(build, layers)
    write_missed(lines, build / "missed.txt")
    for layer in layers:
        report(layer, lines, f"{layer}/")
    percent = report("library", lines, "")
    print(f"At least {MIN_PERCENT}% must run. The rest are in {build / 'missed.txt'}")
    return 0 if percent >= MIN_PERCENT else 1


if __name__ == "__main__":
    sys.exit(main())
