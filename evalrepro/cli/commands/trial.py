"""Run the experiment that params.yaml describes into trial/ (what `dvc exp run -S KEY=VALUE` runs)."""

from __future__ import annotations

import argparse

from evalrepro.cli.output import add_execute_option


def configure(parser: argparse.ArgumentParser) -> None:
    add_execute_option(parser)


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.progress import finish_jobs, show_log
    from evalrepro.engine.experiment import run_trial
    from evalrepro.engine.job import JobResult
    from evalrepro.project.layout import Project

    show_log()
    if (scored := run_trial(Project.require().executing(args.execute))) is None:
        return 0
    outcome = JobResult(overrides=[], folder=str(scored.run.path))
    outcome.add_scores(scored)
    return finish_jobs([outcome])
