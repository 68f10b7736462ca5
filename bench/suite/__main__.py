"""One part of scripts/bench, which provides the programs and a network namespace."""

import argparse
import sys
from pathlib import Path

from bench.suite import chart, results
from bench.suite.parts import PARTS


def report(output: Path, chart_file: Path | None) -> None:
    if not (parts := results.load(output)):
        raise SystemExit(f"{output} holds no results")
    for name, part in parts.items():
        print(f"\n## {name}, on {part['machine']}\n\n{results.table(part['runs'])}")
    if chart_file:
        if "compare" not in parts:
            raise SystemExit(f"the chart is of the part compare, which {output} does not hold")
        chart_file.write_text(chart.draw(parts["compare"]["runs"]))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--output", type=Path, default=Path("build/bench.json"))
    parser.add_argument("--chart", type=Path)
    parser.add_argument("part", choices=[*PARTS, "report"])
    arguments = parser.parse_args()
    if arguments.part == "report":
        return report(arguments.output, arguments.chart)
    results.load(arguments.output)  # Refuses a wrong file before the work, not after it.
    runs: results.Runs = {}
    for _ in range(arguments.repeats or (3 if arguments.part == "compare" else 1)):
        for workload, subject, figures in PARTS[arguments.part]():
            print(f"==> {workload} on {subject}: {figures}", file=sys.stderr)
            results.add(runs, workload, subject, figures)
            results.save(arguments.output, arguments.part, runs)
    return None


main()
