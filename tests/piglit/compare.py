#!/usr/bin/env python3
"""Run test files through Piglit's cl-program-tester and through `cleat test`, and compare.

The two must give each file the same verdict, and fail the same tests in it. Without any files,
this takes Piglit's own program tests. Exit status: 0 if they agree on all, 1 if not.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from run import list_tests

SECONDS = 240


class Outcome(NamedTuple):
    verdict: str
    failed_tests: list[str]


def output_of(command: list[str | Path], folder: Path) -> str:
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    return done.stdout.decode(errors="replace")


def by_piglit(cleat: Path, root: Path, file: Path) -> Outcome:
    tester = root / "bin/cl-program-tester"
    text = output_of([cleat, "run", "timeout", str(SECONDS), tester, file], root)
    verdicts = re.findall(r'PIGLIT: \{"result": "(\w+)"', text)
    failed = re.findall(r'PIGLIT: \{"subtest": \{"(.*)" : "fail"\}\}', text)
    # A crash or a time-out leaves no verdict.
    return Outcome(verdicts[-1] if verdicts else "fail", sorted(failed))


def by_cleat(cleat: Path, root: Path, file: Path) -> Outcome:
    text = output_of([cleat, "test", f"--timeout={SECONDS}", file], root)
    verdict = re.findall(r"^(pass|skip|FAIL) ", text, re.M)[-1].lower()
    names = re.findall(r"^  (\S.*):\n    (?:argument|cl|there)", text, re.M)
    # Piglit has no name for a test that was given none.
    failed = [re.sub(r"^test \d+$", "", name) for name in names if "(a warning;" not in name]
    return Outcome(verdict, sorted(failed))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cleat", type=Path, help="the executable")
    parser.add_argument("paths", type=Path, nargs="*", help="test files, or folders of .cl files")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="files compared at once")
    args = parser.parse_args()

    cleat = args.cleat.resolve()
    own = [test.command for test in list_tests(["^program@"])]
    root = Path(own[0][0]).parents[1]  # tests use -I paths below it
    files = [root / command[1] for command in own if command[0].endswith("cl-program-tester")]
    if args.paths:
        found = (sorted(path.rglob("*.cl")) if path.is_dir() else [path] for path in args.paths)
        files = [file.resolve() for group in found for file in group]

    def compare(file: Path) -> str:
        theirs, ours = by_piglit(cleat, root, file), by_cleat(cleat, root, file)
        if theirs == ours:
            return ours.verdict
        print(f"{file}\n  Piglit: {theirs}\n  Cleat:  {ours}", flush=True)
        return "differ"

    with ThreadPoolExecutor(args.jobs) as pool:
        counts = Counter(pool.map(compare, files))
    print(", ".join(f"{counts[word]} {word}" for word in ("pass", "fail", "skip", "differ")))
    return 1 if counts["differ"] else 0


if __name__ == "__main__":
    sys.exit(main())
