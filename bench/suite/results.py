"""The suite's JSON: for each part, the machine and every run of every figure."""

import json
import os
import platform
import re
import statistics
from pathlib import Path
from typing import Any

from bench.suite.servers import Figures

FORMAT = 1

# By workload, subject and figure.
Runs = dict[str, dict[str, dict[str, list[float]]]]


def add(runs: Runs, workload: str, subject: str, figures: Figures) -> None:
    for name, value in figures.items():
        runs.setdefault(workload, {}).setdefault(subject, {}).setdefault(name, []).append(round(value, 3))


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"


def load(path: Path) -> dict[str, Any]:
    """The parts in the file, by name."""
    if not path.exists():
        return {}
    content = json.loads(path.read_text())
    if content.get("format") != FORMAT:
        raise SystemExit(f"{path} does not hold benchmark results in format {FORMAT}")
    return content["parts"]


def save(path: Path, part: str, runs: Runs) -> None:
    parts = load(path) | {part: {"machine": machine(), "runs": runs}}
    text = json.dumps({"format": FORMAT, "parts": parts}, indent=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(re.sub(r"\[[^]]*]", lambda numbers: "".join(numbers[0].split()), text) + "\n")


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def spread(values: list[float]) -> str:
    """The median, with the least and the greatest."""
    middle = number(statistics.median(values))
    return middle if min(values) == max(values) else f"{middle} ({number(min(values))}-{number(max(values))})"


def table(runs: Runs) -> str:
    """In Markdown."""
    lines = ["| Workload | Server | Figures: median (least-greatest) |", "|---|---|---|"]
    for workload, subjects in runs.items():
        for subject, figures in subjects.items():
            shown = ", ".join(f"{name} {spread(values)}" for name, values in figures.items())
            lines.append(f"| {workload} | {subject} | {shown} |")
    return "\n".join(lines)
