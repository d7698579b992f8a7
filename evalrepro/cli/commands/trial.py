"""Run the experiment that params.yaml describes into trial/ (what `dvc exp run -S KEY=VALUE` runs)."""

from __future__ import annotations

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no options."""


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.progress import finish_jobs, show_log
    from evalrepro.engine.experiment import run_trial
    from evalrepro.engine.job import JobResult
    from evalrepro.project.layout import Project

    show_log()
    if (scored := run_trial(Project.require())) is None:
        return 0
    outcome = JobResult(overrides=[], folder=str(scored.run.path))
    outcome.add_scores(scored)
    return finish_jobs([outcome])
