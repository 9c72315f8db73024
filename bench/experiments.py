"""Run the experiments in bench/ and chart them.

An experiment is a plain script, one statement a line, that also runs at the prompt. Its first line
is its title, and these comments tell this driver the rest:

    -- case: LABEL     the lines up to the next case; the last of them is what is measured
    -- rounds: N       how often to go through all the cases, so that noise meets each alike (3)
    -- repeats: N      measured runs of a case in each round, after one to warm up (2)
    -- rows: TEXT      chart the number that follows TEXT in the output, and not the time
    -- note: TEXT      beside each bar, show TEXT and the word after it, and not the page faults
"""

import argparse
import re
import statistics
import subprocess
import sys
from pathlib import Path

from chart import Bar, Chart, machine
from suite import split_cases

ROOT = Path(__file__).resolve().parent.parent
COUNTERS = "select '@', page_faults, spilled_bytes from sheaf_counters;"


def option(script: str, name: str, default: str) -> str:
    found = re.search(rf"^-- {name}: (.*)$", script, re.MULTILINE)
    return found[1] if found else default


def run(command: list[str], text: str = "") -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed: {done.stderr}")
    return done.stdout


def summarise(
    label: str, samples: list[tuple[float, int, int]], is_time: bool, note: str | None
) -> Bar:
    value, faults, spilled = (statistics.median(column) for column in zip(*samples, strict=True))
    notes = [f"{faults:,.0f} faults"] + ([f"{spilled / 2**20:,.0f}MB spilled"] if spilled else [])
    return Bar(label, value, note or (", ".join(notes) if is_time else ""))


def run_script(path: Path, build: Path) -> Chart:
    script = path.read_text()
    lines, cases = split_cases(script)
    figure = option(script, "rows", "")
    note = option(script, "note", "")
    notes: dict[str, str] = {}
    order = []
    for _ in range(int(option(script, "rounds", "3"))):
        for label, body in cases.items():
            lines += body
            for _ in range(int(option(script, "repeats", "2"))):
                lines += [
                    "\\timing off",
                    COUNTERS,
                    "\\timing on",
                    body[-1],
                    "\\timing off",
                    COUNTERS,
                ]
                order.append(label)

    output = run([str(build / "sheaf"), "--csv", "--no-header", "--bail"], "\n".join(lines) + "\n")
    runs = re.findall(r"^@,(\d+),(\d+)$(.*?)^@,(\d+),(\d+)$", output, re.MULTILINE | re.DOTALL)
    samples: dict[str, list[tuple[float, int, int]]] = {label: [] for label in cases}
    for label, (faults, spilled, text, faults_after, spilled_after) in zip(
        order, runs, strict=True
    ):
        value = float(re.findall(rf"{re.escape(figure or 'Time:')} ([\d.]+)", text)[-1])
        samples[label].append(
            (value, int(faults_after) - int(faults), int(spilled_after) - int(spilled))
        )
        if note:
            notes[label] = re.findall(rf"{re.escape(note)} \S+", text)[-1]
    bars = [summarise(label, samples[label], not figure, notes.get(label)) for label in cases]
    return Chart(script.splitlines()[0].removeprefix("-- "), "rows" if figure else "ms", bars)


def run_ring(build: Path) -> Chart:
    rows = [line.split(",") for line in run([str(build / "ring-speed")]).splitlines()]
    bars = [Bar(f"publish {label}", float(rate)) for label, rate in rows]
    return Chart("Messages of 32 bytes through a ring between two threads", "million/s", bars)


def run_point_reads(build: Path) -> Chart:
    title, _, *rows = run([str(build / "point-reads")]).splitlines()
    bars = [
        Bar(f"{clients} at once, {engine}", float(rate))
        for clients, ours, theirs, _ in map(str.split, rows)
        for engine, rate in (("sheaf", ours), ("SQLite", theirs))
    ]
    return Chart(title, "reads/s", bars)


PROGRAMS = {"point_reads": run_point_reads, "ring_publishing": run_ring}


def main() -> None:
    names = sorted([path.stem for path in ROOT.glob("bench/*.sql")] + list(PROGRAMS))
    parser = argparse.ArgumentParser(description="Run the experiments of docs/tuning.md.")
    parser.add_argument("only", nargs="*", help=f"any of: {', '.join(names)}")
    parser.add_argument(
        "--publish", action="store_true", help="update the charts in docs/"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - set(names):
        parser.error(f"no such experiment: {', '.join(unknown)}")
    build = ROOT / "build"
    charts = build / "charts"
    charts.mkdir(exist_ok=True)
    for name in arguments.only or names:
        script = ROOT / f"bench/{name}.sql"
        chart = PROGRAMS[name](build) if name in PROGRAMS else run_script(script, build)
        print(chart.text(), end="\n\n", flush=True)
        (charts / f"{name}.svg").write_text(chart.svg(machine()))
        if arguments.publish:
            chart.publish(name)
    print(f"{machine()}. The charts are in {charts}.")


if __name__ == "__main__":
    main()
