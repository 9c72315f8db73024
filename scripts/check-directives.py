#!/usr/bin/env python3
"""Find directives in sql-tests/ that could hardly fail.

An `@error` without a text accepts any message. A `@lacks` passes for ever once the engine words its
output otherwise, unless the same script also shows with `@contains` that the text can appear.
"""

import re
import sys
from pathlib import Path

DIRECTIVE = re.compile(r"-- @(\w+) ?(.*)")


def find_weak_directives(path: Path) -> list[str]:
    lines = enumerate(path.read_text(errors="replace").splitlines(), 1)
    found = [(n, match[1], match[2]) for n, line in lines if (match := DIRECTIVE.match(line))]
    contained = [text for _, name, text in found if name == "contains"]
    faults = []
    for number, name, text in found:
        if name in ("error", "refuse") and not text:
            faults.append(f"{path}:{number}: @{name} names no message")
        if name == "lacks" and not any(text in twin for twin in contained):
            faults.append(f"{path}:{number}: no @contains in this script has {text}")
    return faults


def main() -> int:
    scripts = sorted((Path(__file__).parent.parent / "sql-tests").rglob("*.sql"))
    faults = [fault for path in scripts for fault in find_weak_directives(path)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
