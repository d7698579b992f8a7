"""`report` and `diff` on 100,000 items."""

from __future__ import annotations

import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.harness import EVALREPRO, Bench, Measured, Result, SkippedError, require_agreement, row

WORDS = [start + vowel + end for start in "bklmrstv" for vowel in "aeio" for end in ("nd", "cking")]


def write_predictions(path: Path, count: int, wrong_every: int) -> Path:
    """Prompts of about 900 characters, no two alike."""
    random = Random(0)
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            prompt = f"{' '.join(random.choices(WORDS, k=140))}\nWhat is {number}?"
            output = str(number if number % wrong_every else -1)
            file.write(json.dumps({"id": number, "prompt": prompt, "output": output, "target": str(number)}) + "\n")
    return path


def seconds_to_open(page_file: Path) -> float:
    """From the request for the file until its first items are listed, in a browser that is already running."""
    from playwright.sync_api import sync_playwright

    if (chromium := shutil.which("chromium") or shutil.which("google-chrome")) is None:
        raise SkippedError("Chromium is not on PATH")
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        start = time.perf_counter()
        page.goto(page_file.as_uri())
        page.wait_for_selector(".item")
        return time.perf_counter() - start


@row("report")
def report(bench: Bench) -> Iterator[Result]:
    """Writing the page for 100,000 items, and opening it in Chromium."""
    count = 2_000 if bench.quick else 100_000
    page_file = bench.scratch / "report.html"
    source = write_predictions(bench.scratch / "a.jsonl", count, 4)
    yield Result(f"`report`, {count:,} items", bench.run(*EVALREPRO, "report", source, "-o", page_file, codes=(0, 3)))
    note = f"the page has {page_file.stat().st_size / 1e6:.0f} MB"
    yield Result("opening that page in Chromium", Measured(seconds_to_open(page_file)), max_seconds=3, note=note)


@row("diff")
def diff(bench: Bench) -> Iterator[Result]:
    """`diff` of two runs of 100,000 items."""
    count = 2_000 if bench.quick else 100_000
    a, b = (write_predictions(bench.scratch / name, count, every) for name, every in (("a.jsonl", 4), ("b.jsonl", 5)))
    measured = bench.run(*EVALREPRO, "diff", a, b, "--format", "json", codes=(0, 3))
    gap = json.loads(measured.stdout)["gaps"][0]
    require_agreement(abs(gap["parts"]["outputs"] - 0.05) < 1e-9, "the gap is not the 5 points that were put in")
    yield Result(f"`diff`, two runs of {count:,} items", measured)
