"""The servers that every conformance case runs against."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Setup:
    size: int
    login: bool

    def __str__(self) -> str:
        return f"{'one' if self.size == 1 else 'three'}_{'login' if self.login else 'open'}"


SETUPS = [Setup(size, login) for size in (1, 3) for login in (False, True)]
