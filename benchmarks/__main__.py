"""Run the benchmarks, and print a Markdown table. The exit status is 1 if a row fails or its answers differ."""

from __future__ import annotations

import argparse
import importlib
import os
import pkgutil
import platform
import re
import sys
import tempfile
from pathlib import Path

from benchmarks import rows
from benchmarks.harness import ROOT, ROWS, Bench, FailedError, Measured, Result, SkippedError

COLUMNS = ("Row", "Work", "evalrepro", "Peer", "Ratio", "Target", "Note")


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    processor = named[1] if named else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, {memory:.0f} GiB, Python {platform.python_version()}"


def cost(measured: Measured) -> str:
    seconds = f"{measured.seconds:.3g} s" if measured.seconds < 100 else f"{measured.seconds:.0f} s"
    return seconds + (f", {measured.peak_mb:,.0f} MB" if measured.peak_mb else "")


def cells(result: Result) -> list[str]:
    return [
        result.work,
        cost(result.ours),
        f"{result.peer_name}: {cost(result.peer)}" if result.peer else "",
        f"{result.ratio:.3g}" if result.ratio else "",
        "; ".join(f"{target}: {'met' if met else 'NOT met'}" for target, met in result.targets()),
        result.note,
    ]


def print_line(*texts: str) -> None:
    print("|", " | ".join([*texts, *[""] * (len(COLUMNS) - len(texts))]), "|", flush=True)


def run_row(name: str, data: Path, quick: bool) -> bool:
    with tempfile.TemporaryDirectory(prefix="evalrepro-bench-") as scratch:
        try:
            for result in ROWS[name](Bench(Path(scratch), data.resolve(), quick)):
                print_line(name, *cells(result))
        except SkippedError as reason:
            print_line(name, f"skipped: {reason}")
        except FailedError as error:
            print_line(name, "FAILED")
            print(f"{name}: {error}", file=sys.stderr)
            return False
    return True


def main() -> int:
    for module in pkgutil.iter_modules(rows.__path__):
        importlib.import_module(f"{rows.__name__}.{module.name}")
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="a row's name, or the start of some (default: all)")
    parser.add_argument("--list", action="store_true", help="describe the rows, and run none")
    parser.add_argument("--quick", action="store_true", help="do a small part of the work, to see that rows run")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data", help="the reference data")
    options = parser.parse_args()
    if unknown := [start for start in options.rows if not any(name.startswith(start) for name in ROWS)]:
        parser.error(f"no row is called `{unknown[0]}`; there are {', '.join(ROWS)}")
    names = [name for name in ROWS if name.startswith(tuple(options.rows or [""]))]
    if options.list:
        for name in names:
            print(f"{name:28}", (ROWS[name].__doc__ or "").partition("\n")[0])
        return 0
    print(hardware() + (". A quick run: its figures mean nothing." if options.quick else ""), end="\n\n")
    print_line(*COLUMNS)
    print_line(*["---"] * len(COLUMNS))
    passed = [run_row(name, options.data, options.quick) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
