"""Logs to show beside a failed test. Whatever starts a process adds a source for as long as it matters."""

from collections.abc import Callable
from pathlib import Path

TAIL_LINES = 60

sources: dict[str, Callable[[], str]] = {}


def tail(text: str) -> str:
    return "\n".join(text.splitlines()[-TAIL_LINES:])


def add_file(path: Path) -> None:
    sources[str(path)] = lambda: tail(path.read_text(errors="replace"))


def remove_file(path: Path) -> None:
    sources.pop(str(path), None)
