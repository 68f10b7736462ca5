"""Waiting for conditions, in place of sleeping."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def eventually(
    read: Callable[[], T],
    accept: Callable[[T], Any] = bool,
    timeout: float = 60,
    *,
    tolerate: tuple[type[Exception], ...] = (),
) -> T:
    """Returns the first value of `read` that is accepted, or fails with the last one.

    An exception of a `tolerate` type counts as "not yet". Pauses grow with the wait and with the cost of a read.
    """
    __tracebackhide__ = True
    start = time.monotonic()
    while True:
        began = time.monotonic()
        try:
            if accept(value := read()):
                return value
            last: object = value
        except tolerate as error:
            last = error
        now = time.monotonic()
        if now - start > timeout:
            raise AssertionError(f"after {timeout} s, still: {last!r:.3000}")
        time.sleep(min(1.0, max(0.03, (now - start) / 20, now - began)))


def throughout(seconds: float, read: Callable[[], T], accept: Callable[[T], Any] = bool) -> None:
    """Samples `read` for that long, and fails with the first value that is not accepted."""
    __tracebackhide__ = True
    start = time.monotonic()
    while True:
        value = read()
        elapsed = time.monotonic() - start
        if not accept(value):
            raise AssertionError(f"after {elapsed:.1f} s of {seconds}: {value!r:.3000}")
        if elapsed >= seconds:
            return
        time.sleep(0.1)
