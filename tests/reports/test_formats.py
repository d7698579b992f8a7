"""Markdown, SARIF and GitHub annotations."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evalrepro.cli.output import FORMATS
from evalrepro.errors import Location
from evalrepro.files.escaping import markdown_text, one_line
from evalrepro.findings.report import Finding, NotChecked, Report, Score, Severity, Status, Unreadable, Waived
from evalrepro.reports.ci import render_github, render_sarif
from evalrepro.reports.markdown import render_markdown

AWKWARD = "@team #12 </details><img src=x> [a](https://example.com) **b** | ```\n```\n::error::x\r100%0A \x1b[2J \ud800"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def report_of(text, count=1, path="conf/a b,c.yaml"):
    def finding(rule, severity):
        place = Location(path, 3)
        return Finding(rule=rule, severity=severity, message=text, run=text, location=place, fix=text, evidence=[text])

    report = Report(
        scores=[Score(run=text, task=text, metric=text, status=Status.UNCHECKED, reason=text)] * count,
        findings=[finding("score-mismatch", Severity.ERROR), finding("single-seed", Severity.WARNING)] * count,
        waived=[Waived(finding=finding("fewshot-leak", Severity.ERROR), reason=text)] * count,
        not_checked=[NotChecked(rule="output-truncated", run=text, reason=text)] * count,
        unreadable=[Unreadable(message=text, fix=text)] * count,
        notes=[text] * count,
    )
    report.conclude()
    return report


def test_text_is_inert_in_a_comment():
    html = MARKDOWN.render(render_markdown(report_of(AWKWARD)))
    tags = {"h3", "p", "ul", "li", "pre", "code", "details", "summary", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"</?(\w+)", html)) == tags
    assert html.count("<pre>") == 3 and html.count("</details>") == 2
    prose = re.sub(r"<pre>.*?</pre>", "", html, flags=re.DOTALL)
    assert "team" in prose and not re.search(r"@team|#12|https://", prose)


@given(st.text(st.sampled_from(list("\\`*_[]()<>|~&$#+-=.!@:/ \n1a;")), min_size=1).filter(str.strip))
def test_escaped_text_reads_back_as_itself(text):
    _, inline, _ = tokens = MARKDOWN.parse(markdown_text(text))
    assert (tokens[0].type, {child.type for child in inline.children}) == ("paragraph_open", {"text"})
    assert "".join(child.content for child in inline.children).replace("\u200b", "") == one_line(text)


def test_a_comment_is_bounded_and_starts_with_the_verdict():
    comment = render_markdown(report_of("語" * 5000, count=300))
    assert len(comment.encode()) < 65_536
    assert comment.startswith("### evalrepro: failed") and comment.endswith("has everything.")
    assert comment.count("```") % 2 == 0


def test_annotations_are_escaped():
    *commands, last = render_github(report_of(AWKWARD)).split("\n")
    assert last.startswith("failed: ")
    assert [line.split(" ")[0] for line in commands] == ["::error", "::error", "::warning", "::notice", "::notice"]
    assert commands[0].startswith("::error file=conf/a b%2Cc.yaml,line=3,title=score-mismatch::@team")
    assert "100%250A" in commands[0] and "%0Afix: " in commands[0]
    assert "\r" not in "".join(commands)


def test_sarif_has_rules_and_locations_and_a_waived_finding_opens_no_alert():
    [run] = json.loads(render_sarif(report_of("see [1]")))["runs"]
    rules, results = run["tool"]["driver"]["rules"], run["results"]
    assert [(rules[each["ruleIndex"]]["id"], each["level"]) for each in results] == [
        ("score-mismatch", "error"),
        ("single-seed", "warning"),
    ]
    notes = [each["message"]["text"] for each in run["invocations"][0]["toolExecutionNotifications"]]
    assert any(note.startswith("waived: fewshot-leak") for note in notes)
    place = {"artifactLocation": {"uri": "conf/a%20b%2Cc.yaml"}, "region": {"startLine": 3}}
    assert results[0]["locations"] == [{"physicalLocation": place}]
    assert results[0]["message"]["text"].startswith(r"see \[1\]")
    assert run["invocations"][0]["executionSuccessful"] is False


@pytest.fixture
def predictions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.csv").write_text("id,prompt,output,target\n1,x,It is 4,4\n2,y,5,5\n")
    (tmp_path / "q.csv").write_text("id,prompt,output,target\n1,x,4,4\n2,y,5,5\n")
    for name, value in (("right", "50"), ("wrong", "60")):
        (tmp_path / f"{name}.yaml").write_text(
            f"cells: [{{row: M, column: C, value: {value}, metric: em, run: p.csv}}]"
        )


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (["verify", "right.yaml"], 0),
        (["verify", "wrong.yaml"], 1),
        (["verify", "gone"], 2),
        (["verify", "p.csv"], 3),
        (["rescore", "p.csv", "parser=number"], 0),
        (["rescore", "p.csv", "parser"], 2),
        (["diff", "p.csv", "q.csv"], 3),
        (["audit", "--base", "main"], 2),
    ],
)
def test_the_exit_status_is_the_same_in_every_format(predictions, cli, command, code):
    outcomes = {form: cli(*command, "--format", form) for form in FORMATS}
    assert {outcome.code for outcome in outcomes.values()} == {code}
    assert outcomes["json"].json["exit_code"] == outcomes["sarif"].json["runs"][0]["invocations"][0]["exitCode"] == code
    assert outcomes["markdown"].out.startswith("### evalrepro")


def test_what_is_not_fully_checked_is_said_where_no_finding_says_it(predictions, cli):
    assert "::warning title=not fully checked::p.csv: " in cli("verify", "p.csv", "--format", "github").out


def test_further_formats_are_saved(predictions, cli, tmp_path):
    outcome = cli("verify", "wrong.yaml", "--save", "markdown=out/c.md", "--save", "json=r.json")
    assert (outcome.code, json.loads((tmp_path / "r.json").read_text())["exit_code"]) == (1, 1)
    assert "error[table-mismatch]" in (tmp_path / "out/c.md").read_text()
    assert cli("verify", "right.yaml", "--save", "pdf=x").code == 2
    assert cli("verify", "right.yaml", "--format", "json", "--save", "json=p.csv/x").json["exit_code"] == 2
