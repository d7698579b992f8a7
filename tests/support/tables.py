"""Writes tables for tests."""

import yaml

from evalrepro.checks.verify import verify


def cell(column, value, row="M", **fields):
    return {"row": row, "column": column, "value": value, **fields}


def cited(column, value, **fields):
    return cell(column, value, **{"scale": "percent", "metric": "acc", "source": "a paper", **fields})


def mean(of, value=None, column="Average", **fields):
    return cell(column, value, of=list(of), **fields)


def write_table(path, cells, averages=(), **top):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump({**top, "cells": cells, "averages": list(averages)}, sort_keys=False))
    return path


def checked(folder, cells, averages=(), **top):
    return verify(write_table(folder / "table.yaml", cells, averages, **top))


def errors(report):
    return sorted({finding.rule for finding in report.findings if finding.severity == "error"})


def statuses(report):
    return [score.status for score in report.scores]
