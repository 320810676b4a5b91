#!/usr/bin/env python3
"""Runs clang-tidy on the C and C++ files that build/ compiles, or on those under the given paths.

Most of clang-tidy's time goes into library headers, so the files of a module that share their flags are
checked as one translation unit. Files whose private names clash go into different units.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OWN_FILES = f"^{re.escape(str(ROOT))}/(include|kernels|src|tests|examples|scripts)/"


@dataclass(frozen=True)
class Unit:
    files: list[Path]
    flags: tuple[str, ...]


def parsing_flags(command: str) -> tuple[str, ...]:
    """The flags that change what a file means. Warnings are left to the build's compiler."""
    words = shlex.split(re.sub(r"(-isystem|-I) +", r"\1", command))
    kept = ("-I", "-isystem", "-D", "-std=", "-fopenmp")
    return tuple(word for word in words if word.startswith(kept) and word != "-DNDEBUG")


def own_sources(compiled: Path) -> list[Path]:
    """The project's C and C++ files behind one entry of the build, which may be a unity file."""
    files = [compiled]
    if compiled.parent.name == "Unity":
        files = [Path(name) for name in re.findall(r'#include "(.+)"', compiled.read_text())]
    resolved = (file.resolve() for file in files)
    return [file for file in resolved if re.match(OWN_FILES, str(file)) and file.suffix != ".cu"]


def find_units(build: Path, paths: list[Path]) -> list[Unit]:
    groups = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        for file in own_sources(Path(entry["file"])):
            if any(file.is_relative_to(path.resolve()) for path in paths):
                module = file.parent.relative_to(ROOT).parts[:2]
                groups[module, file.suffix, parsing_flags(entry["command"])].append(file)
    units = [Unit(sorted(set(files)), flags) for (_, _, flags), files in groups.items()]
    return sorted(units, key=lambda unit: -sum(file.stat().st_size for file in unit.files))


def run_tidy(unit: Unit) -> subprocess.CompletedProcess[str]:
    tidy = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", f"--header-filter={OWN_FILES}"]
    with tempfile.NamedTemporaryFile("w", suffix=unit.files[0].suffix) as joined:
        joined.writelines(f'#include "{file}"  // NOLINT\n' for file in unit.files)
        joined.flush()
        command = [*tidy, joined.name, "--", "-w", "-ferror-limit=0", *unit.flags]
        return subprocess.run(command, capture_output=True, text=True, check=False)


def passes(unit: Unit) -> bool:
    result = run_tidy(unit)
    if result.returncode == 0:
        return True
    blamed = set(re.findall(r"^(\S+):\d+:\d+: error: .*\[clang-diagnostic-error\]$", result.stdout, re.M))
    if not blamed or len(unit.files) == 1:
        print(result.stdout or result.stderr, flush=True)
        return False
    moved = [file for file in unit.files[1:] if str(file) in blamed] or unit.files[len(unit.files) // 2 :]
    kept = [file for file in unit.files if file not in moved]
    return passes(replace(unit, files=kept)) & passes(replace(unit, files=moved))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT])
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--jobs", "-j", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    units = find_units(arguments.build, arguments.paths)
    if not units:
        parser.error("the build compiles no C or C++ file there")
    with ThreadPoolExecutor(arguments.jobs) as pool:
        failures = list(pool.map(passes, units)).count(False)
    files = sum(len(unit.files) for unit in units)
    print(f"clang-tidy: {files} files, {'findings above' if failures else 'no findings'}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
