import pytest

from evalrepro.checks.verify import verify
from evalrepro.findings.report import Severity


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("arc-0shot-flan-t5-small", set()),
        ("arc-0shot-flan-t5-small-broken-head", {"degenerate-outputs"}),
        ("arc-0shot-smollm2-chat", set()),
        ("arc-5shot-distilgpt2", set()),
        ("arc-32shot-distilgpt2-overflow", {"prompt-truncated"}),
        ("group-weighted", set()),
        ("gsm8k-5shot-smollm2", {"extraction-failure-rate", "output-truncated"}),
        ("gsm8k-gpt3-solutions", {"extraction-failure-rate", "parser-sensitive"}),
        ("lambada-distilgpt2", set()),
        ("scripted-strict32", {"extraction-failure-rate", "parser-sensitive"}),
    ],
)
def test_reference_runs_get_exactly_their_warnings(shared, name, rules):
    report = verify(shared / "reference" / name)
    assert ({finding.rule for finding in report.findings}, report.exit_code) == (rules, 0)


def test_other_peoples_runs_raise_only_errors_about_their_known_damage(shared):
    report = verify(shared / "runs")
    errors = {finding.rule for finding in report.findings if finding.severity is Severity.ERROR}
    assert len({score.run for score in report.scores}) > 25
    assert errors <= {"items-missing", "score-mismatch", "checksum-mismatch"}
