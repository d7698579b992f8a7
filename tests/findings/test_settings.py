import pytest

from evalrepro.checks.one_run import check_run
from evalrepro.errors import InputError
from evalrepro.findings.report import Report
from evalrepro.findings.settings import load_settings
from tests.support.runs import build_run, check, findings, item, task

RULE = "items-duplicated"


def duplicated(*names):
    return build_run(*(task([item(name, "4", "4")] * 2, name, declared=1) for name in names), name="sums-5shot")


@pytest.fixture
def written(tmp_path):
    def load(text):
        (tmp_path / "checks.yaml").write_text(text)
        return load_settings(tmp_path / "checks.yaml")

    return load


def test_a_waiver_lifts_the_error_and_stays_in_the_report(written):
    report = check(duplicated("a"), written(f"waivers: [{{rule: {RULE}, scope: 'sums-*', reason: known}}]"))
    assert [(waived.finding.rule, waived.reason) for waived in report.waived] == [(RULE, "known")]
    assert not report.findings


def test_a_waiver_covers_only_its_scope_and_task(written):
    assert check(duplicated("a"), written(f"waivers: [{{rule: {RULE}, scope: other, reason: x}}]")).exit_code == 1
    report = check(duplicated(*"abcde"), written(f"waivers: [{{rule: {RULE}, scope: '*', task: a, reason: x}}]"))
    assert report.findings[0].items == list("bcde")


def test_only_an_unused_waiver_is_reported_with_its_line(written):
    settings = written(
        f"waivers:\n- {{rule: {RULE}, scope: '*', reason: used}}\n- {{rule: single-seed, scope: '*', reason: stale}}\n"
    )
    report = Report()
    check_run(duplicated("a"), report, settings)
    settings.report_unused(settings.waive(report), report)
    [finding] = report.findings
    assert (finding.rule, finding.location.line) == ("unused-waiver", 3)


def test_a_threshold_moves_its_rule(written):
    run = build_run(task([item(1, "#### 4", "4"), item(2, "no idea", "4")]), parser="strict")
    assert findings(run, "extraction-failure-rate")
    report = check(run, written("thresholds: {extraction-failure-rate: {share: 0.6}}"))
    assert "extraction-failure-rate" not in {finding.rule for finding in report.findings}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"waivers: [{{rule: {RULE}, scope: '*'}}]", "reason"),
        (f"waivers: [{{rule: {RULE}, scope: '*', reason: ' '}}]", "needs a reason"),
        ("waivers: [{rule: score-mismatch, scope: '*', reason: x}]", "cannot be waived"),
        ("waivers: [{rule: item-duplicated, scope: '*', reason: x}]", f"did you mean `{RULE}`"),
        ("thresholds: {parser-sensitive: {gaps: 0.1}}", "did you mean `gap`"),
        ("thresholds: {parser-sensitive: {gap: wide}}", "expected `float`"),
    ],
)
def test_bad_settings_name_the_place(written, text, said):
    with pytest.raises(InputError) as raised:
        written(text)
    assert said in str(raised.value)
    assert raised.value.location.line == 1


def test_many_similar_findings_fold_into_one():
    assert len(findings(duplicated(*"abc"), RULE)) == 3
    [folded] = findings(duplicated(*"abcd"), RULE)
    assert folded.message.endswith("(and 3 more like it)")
    assert (folded.items, folded.task) == (list("abcd"), None)
