import re
from pathlib import Path

from evalrepro.findings.rule import all_rules
from evalrepro.findings.settings import load_settings

PAGE = Path(__file__).parents[2] / "docs" / "rules.md"


def test_every_rule_is_listed(cli):
    assert set(all_rules()) <= set(cli("rules").out.split())


def test_one_rule_is_explained_with_its_level_and_thresholds(cli):
    outcome = cli("rules", "extraction-failure-rate")
    assert outcome.code == 0
    assert "Level: warning. Thresholds: `share: 0.05`." in outcome.out
    assert "cannot be waived" in cli("rules", "score-mismatch").out


def test_an_unknown_name_gets_the_nearest(cli):
    outcome = cli("rules", "parser-sensitiv")
    assert outcome.code == 2
    assert "did you mean `parser-sensitive`?" in outcome.err


def test_every_threshold_is_explained():
    unexplained = [(r.name, name) for r in all_rules().values() for name in r.thresholds if f"`{name}`" not in r.doc]
    assert not unexplained


def test_the_page_is_in_step(cli):
    fix = "run `evalrepro rules --format markdown > docs/rules.md`"
    assert PAGE.read_text(encoding="utf-8") == cli("rules", "--format", "markdown").out, fix


def test_the_pages_example_is_valid(tmp_path):
    example = re.search(r"```yaml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1]
    (tmp_path / "checks.yaml").write_text(example)
    assert load_settings(tmp_path / "checks.yaml").declared.waivers
