"""Totals JUnit reports in one line, and fails unless all passed. A report that is missing or empty is a failure."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def outcomes(report: Path) -> Iterator[tuple[str, str]]:
    """Yields the name and the outcome of each test."""
    cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    if not cases:
        yield f"no test ran for {report.name}", "failed"
    for case in cases:
        name, marks = case.attrib.get("name", ""), {child.tag for child in case}
        if marks & {"failure", "error"}:
            yield name, "failed"
        elif "skipped" in marks or case.get("status") == "disabled":
            yield name, "failed" if os.environ.get("CI") else "skipped"
        else:
            yield name, "passed"


def main() -> int:
    results = [result for report in sys.argv[1:] for result in outcomes(Path(report))]
    for name, outcome in results:
        if outcome != "passed":
            print(f"{outcome}: {name}")
    count = Counter(outcome for _, outcome in results)
    skipped = f", {count['skipped']} skipped" if count["skipped"] else ""
    print(f"{count['passed']} passed, {count['failed']} failed{skipped}")
    return 1 if count["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
