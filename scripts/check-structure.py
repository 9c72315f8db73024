#!/usr/bin/env python3
"""Check that the folders show the design, and that a type's name can be looked up.

No folders include each other in a cycle, none has more than MAX_FILES files, and no type name is
defined twice. Tests may do as they like.
"""

import re
import sys
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

LAYERS = ["shm", "storage", "exec", "engine", "repl"]
MAX_FILES = 20

INCLUDE = re.compile(r'^#include "([^"]+/[^"]+)"', re.MULTILINE)
TYPE_WITH_BODY = re.compile(r"\b(?:struct|union|enum) (?:__attribute__\(\(.*\)\) )?([A-Z]\w*) \{")
TYPE_ALIAS = re.compile(
    r"^typedef (?!struct|union|enum)[^;(]*?\(?\*?\b([A-Z]\w*)(?:\)?\(|;|\[| __attribute__)",
    re.MULTILINE,
)
UNTAGGED_TYPE = re.compile(
    r"^typedef (?:struct|union|enum) \{(?:[^\n]*|.*?^)\} (\w+);", re.MULTILINE | re.DOTALL
)
RENAMED_TAG = re.compile(r"^typedef (?:struct|union|enum) (\w+) (?!\1;)(\w+);", re.MULTILINE)

Sources = dict[Path, str]


def read_sources(top: Path) -> Sources:
    paths = sorted(path.relative_to(top) for name in LAYERS for path in (top / name).rglob("*.[ch]"))
    return {path: (top / path).read_text() for path in paths if "tests" not in path.parts}


def find_cycles(sources: Sources) -> list[str]:
    """Each cycle is shown by one include for each of its steps."""
    examples: dict[Path, dict[Path, str]] = defaultdict(dict)
    for path, text in sources.items():
        for included in map(Path, INCLUDE.findall(text)):
            if included.parent != path.parent:
                examples[path.parent][included.parent] = f"{path} includes {included}"
    faults: list[str] = []
    while True:
        try:
            TopologicalSorter(examples).prepare()
            return faults
        except CycleError as error:
            steps = list(pairwise(reversed(error.args[1])))
            shown = [examples[user][used] for user, used in steps]
            faults.append("folders form a cycle:\n    " + "\n    ".join(shown))
            user, used = steps[0]
            del examples[user][used]


def find_crowded_folders(sources: Sources) -> list[str]:
    counts = Counter(path.parent for path in sources)
    return [
        f"{folder} has {count} files, and may have {MAX_FILES}"
        for folder, count in counts.items()
        if count > MAX_FILES
    ]


def find_repeated_types(sources: Sources) -> list[str]:
    places: dict[str, list[str]] = defaultdict(list)
    for path, text in sources.items():
        names = TYPE_WITH_BODY.findall(text) + TYPE_ALIAS.findall(text) + UNTAGGED_TYPE.findall(text)
        for name in names + [alias for _, alias in RENAMED_TAG.findall(text)]:
            places[name].append(str(path))
    return [
        f"the type {name} is defined in {', '.join(paths)}"
        for name, paths in places.items()
        if len(paths) > 1
    ]


def main() -> int:
    sources = read_sources(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent)
    faults = find_cycles(sources) + find_crowded_folders(sources) + find_repeated_types(sources)
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
