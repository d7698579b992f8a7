"""How long the command takes to start."""

from collections.abc import Iterator

from benchmarks.harness import EVALREPRO, Bench, Result, row


@row("help")
def help_text(bench: Bench) -> Iterator[Result]:
    """`evalrepro --help`, as a whole process."""
    yield Result("`evalrepro --help`", bench.run(*EVALREPRO, "--help", repeat=11), max_seconds=0.2, note="median of 11")
