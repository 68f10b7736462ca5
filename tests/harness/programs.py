"""Finding and running programs."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def program(name: str) -> Path:
    """A built program, from KNACOS_TEST_BIN or else build/bin."""
    path = Path(os.environ.get("KNACOS_TEST_BIN", ROOT / "build/bin")).resolve() / name
    assert path.exists(), f"{path} is missing: run scripts/build"
    return path


def clean_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's environment without the developer's own Knacos settings and proxies."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("KNACOS_") and not k.lower().endswith("_proxy")}
    return kept | dict(extra or {})


def run(*command: object, stdin: str = "", timeout: float = 300) -> str:
    """Returns the standard output of a command that must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, timeout=timeout, check=False)
    assert done.returncode == 0, f"{' '.join(words)} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def run_program(
    name: str, *arguments: object, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a built program that is expected to end by itself, with whatever status."""
    command = [str(word) for word in (program(name), *arguments)]
    return subprocess.run(
        command, env=clean_environment(env), cwd=cwd, capture_output=True, text=True, timeout=60, check=False
    )
