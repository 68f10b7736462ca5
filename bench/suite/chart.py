"""Draws the CPU time a request as SVG."""

import statistics
from html import escape

from bench.suite.parts import COSTS
from bench.suite.results import Runs, number

COLOURS = {"Knacos": "#1f6feb", "r-nacos": "#d9822b"}
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 720, 140, 70, 62, 15, 14


def draw(runs: Runs) -> str:
    """A bar is the median of the runs, and its whisker spans them all."""
    subjects = list(COLOURS)
    longest = max(max(runs[workload][subject]["cpu_us"]) for workload in COSTS for subject in subjects)

    def x(micros: float) -> float:
        return round(LEFT + micros / longest * (WIDTH - LEFT - RIGHT), 1)

    def text(left: float, baseline: float, words: str, more: str = "") -> str:
        return f'<text x="{left}" y="{baseline}" {more}>{escape(words)}</text>'

    def box(left: float, top: float, width: float, subject: str) -> str:
        return f'<rect x="{left}" y="{top}" width="{width:.1f}" height="{BAR - 2}" fill="{COLOURS[subject]}"/>'

    shapes = [text(16, 24, "Server CPU time a request, in microseconds (less is better)", 'font-weight="bold"')]
    for index, subject in enumerate(subjects):
        shapes += [box(LEFT + 100 * index, 36, BAR, subject), text(LEFT + 100 * index + 20, 47, subject)]
    y = TOP
    for workload in COSTS:
        shapes.append(text(LEFT - 10, y + BAR * len(subjects) / 2 + 3, workload, 'text-anchor="end"'))
        for subject in subjects:
            values = runs[workload][subject]["cpu_us"]
            median = statistics.median(values)
            shapes += [
                box(LEFT, y, x(median) - LEFT, subject),
                f'<path d="M{x(min(values))} {y + 6.5}H{x(max(values))}" stroke="#24292f"/>',
                text(x(max(values)) + 6, y + 11, number(median)),
            ]
            y += BAR
        y += GAP
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])
