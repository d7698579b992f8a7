"""Renders pages from runs in memory."""

from evalrepro.checks.one_run import check_run
from evalrepro.findings.report import Report
from evalrepro.findings.settings import Settings
from evalrepro.reports.html.page import Page


def named(name, run):
    run.name = name
    return run


def render(*runs, **options):
    page, report, settings = Page(**options), Report(), Settings()
    for run in runs:
        page.observe(check_run(run, report, settings))
    page.compare(settings)
    settings.settle(report)
    report.conclude()
    return page.render(report)
