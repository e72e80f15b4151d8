"""Runs a command on each C++ source of build/, in parallel, unless it has passed unchanged before.

A pass is remembered under a hash of the command, the source and the project headers that it includes.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
STAMPS = Path(os.environ["MINICLUST_CACHE"]) / "passed"


@functools.cache
def includes(source: Path) -> list[Path]:
    names = re.findall(r'^\s*#\s*include "(.+)"', source.read_text(), re.MULTILINE)
    return [path for name in names for path in (ROOT / name, source.parent / name) if path.is_file()]


def dependencies(source: Path) -> list[Path]:
    found = [source]
    for path in found:
        found += [header for header in dict.fromkeys(includes(path)) if header not in found]
    return found


def expand(template: str, source: Path, entry: dict[str, str]) -> list[str]:
    """Fills in {source}, {flags} (paths, macros and the standard) and {host_flags} (the processor's)."""
    fields: dict[str, list[str]] = {
        "{source}": [os.path.relpath(source)],
        "{flags}": [],
        "{host_flags}": [],
    }
    words = iter(shlex.split(entry["command"]))
    for word in words:
        if word.startswith(("-m", "-DKOKKOS_ARCH", "-fopenmp")):
            fields["{host_flags}"].append(word)
        elif word == "-isystem":
            fields["{flags}"] += [word, next(words)]
        elif word.startswith(("-I", "-D", "-std")):
            fields["{flags}"].append(word)
    return [part for word in shlex.split(template) for part in fields.get(word, [word])]


def check(command: list[str], source: Path, version: str) -> bool:
    digest = hashlib.sha256((version + shlex.join(command).replace(str(ROOT), "")).encode())
    for path in dependencies(source):
        digest.update(path.read_bytes())
    stamp = STAMPS / digest.hexdigest()
    if stamp.exists():
        return True
    start = time.monotonic()
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    passed = result.returncode == 0
    outcome = "ok" if passed else f"FAILED\n{result.stdout}"
    print(f"{source.relative_to(ROOT)} ({time.monotonic() - start:.0f} s): {outcome}", flush=True)
    if passed:
        stamp.touch()
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", required=True, help=expand.__doc__)
    parser.add_argument("--version", required=True, help="text that changes when the tool does")
    parser.add_argument(
        "--kernels",
        action="store_true",
        help="take unity sources whole, and skip what does not include Kokkos",
    )
    parser.add_argument("paths", nargs="+", type=Path, help="sources, or folders of them")
    arguments = parser.parse_args()

    STAMPS.mkdir(exist_ok=True)
    paths = [path.resolve() for path in arguments.paths]
    commands: dict[Path, list[str]] = {}
    for entry in json.loads(Path("build/compile_commands.json").read_text()):
        unit = Path(entry["file"]).resolve()
        members = [path for path in includes(unit) if path.suffix == ".cpp"] or [unit]
        chosen = [source for source in members if any(source.is_relative_to(path) for path in paths)]
        if arguments.kernels and chosen:
            chosen = [unit] if any("<Kokkos" in path.read_text() for path in dependencies(unit)) else []
        commands.update({source: expand(arguments.command, source, entry) for source in chosen})
    with ThreadPoolExecutor(int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))) as pool:
        results = list(pool.map(lambda source: check(commands[source], source, arguments.version), commands))
    print(f"{sum(results)} of {len(results)} sources pass")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
