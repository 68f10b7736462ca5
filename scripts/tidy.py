"""Runs clang-tidy on the units of compilation that include the given files. scripts/lint calls it.

    tidy.py BUILD_DIR CACHE_DIR FILE...

A unit that passed is not checked again until a file of ours in it, its flags, the settings or a system package
changes. The record of that names no absolute path, so clones share it.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path.cwd()
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]


@cache
def included_by(file: Path) -> list[Path]:
    """The files of ours that `file` includes. A generated x.pb.h is stood for by its x.proto."""
    names = re.findall(r'^\s*#\s*include "([^"]+)"', file.read_text(), re.MULTILINE)
    found = [path for name in names for path in (ROOT / name, file.parent / name) if path.is_file()]
    protos = [name.removesuffix(".pb.h") + ".proto" for name in names if name.endswith(".pb.h")]
    return found + [path for name in protos for path in ROOT.glob(f"registry/**/{name}")]


def inputs_of(source: Path) -> set[Path]:
    seen, pending = {source}, [source]
    while pending:
        fresh = set(included_by(pending.pop())) - seen
        seen |= fresh
        pending += fresh
    return seen


def toolchain() -> bytes:
    packages = subprocess.check_output(["dpkg-query", "--show", "clang-tidy-19", "lib*-dev", "*-cpp-dev", "nlohmann*"])
    return packages + (ROOT / ".clang-tidy").read_bytes() + " ".join(TIDY).encode()


def fingerprint(inputs: set[Path], command: str, tools: bytes) -> str:
    flags = sorted(word for word in command.split() if word.startswith(("-D", "-std", "-f")))
    digest = hashlib.sha256(tools + " ".join(flags).replace(str(ROOT), "").encode())
    for path in sorted(inputs):
        digest.update(b"\0" + bytes(path.relative_to(ROOT)) + b"\0" + path.read_bytes())
    return digest.hexdigest()


def check(build: Path, source: Path, record: Path) -> bool:
    done = subprocess.run([*TIDY, "-p", build, source], capture_output=True, text=True, check=False)
    if done.returncode == 0:
        record.touch()
    else:
        print(re.sub(rf"{re.escape(str(ROOT))}/({build}/include/\w+/)?", "", done.stdout or done.stderr), flush=True)
    return done.returncode == 0


def main() -> int:
    build, records, *files = map(Path, sys.argv[1:])
    records.mkdir(parents=True, exist_ok=True)
    wanted = {file.resolve() for file in files}
    database = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in database}
    # What CMake writes for a folder's unit is a list of includes, which names the clone's own path.
    inputs = {unit: {file for file in inputs_of(unit) if not file.is_relative_to(build.resolve())} for unit in commands}
    built = set().union(*inputs.values())
    if unbuilt := sorted(str(file) for file in wanted if file.suffix == ".cc" and file not in built):
        print(f"No target builds {', '.join(unbuilt)}")
        return 1
    units = [unit for unit in commands if inputs[unit] & wanted]

    tools = toolchain()
    due = {u: record for u in units if not (record := records / fingerprint(inputs[u], commands[u], tools)).exists()}
    print(f"clang-tidy: {len(due)} to check, {len(units) - len(due)} unchanged", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(lambda unit: check(build, unit, due[unit]), sorted(due)))) else 1


if __name__ == "__main__":
    sys.exit(main())
