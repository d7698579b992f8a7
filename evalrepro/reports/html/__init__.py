"""`report`: one HTML page that works offline."""

from evalrepro.reports.html.write import PageReport, report

__all__ = ["PageReport", "report"]
