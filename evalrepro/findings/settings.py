"""Thresholds and waivers, from `registry/checks.yaml`, and applying rules under them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from evalrepro.errors import InputError, suggest
from evalrepro.files.typed import convert
from evalrepro.files.yamlfile import locate_key, read_yaml
from evalrepro.findings.report import Finding, Report, Waived
from evalrepro.findings.rule import Rule, Seen, Thresholds, all_rules, checks_for, fold, record


class Waiver(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    rule: str
    scope: str
    """The name of a run or table; `*` stands for any text."""
    reason: str
    task: str | None = None

    def covers(self, finding: Finding) -> bool:
        return (
            finding.rule == self.rule
            and fnmatchcase(finding.run or "", self.scope)
            and (self.task is None or fnmatchcase(finding.task or "", self.task))
        )


class SettingsFile(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    waivers: tuple[Waiver, ...] = ()
    thresholds: dict[str, dict[str, float]] = {}
    """By rule, then by the threshold's name."""


@dataclass(frozen=True)
class Settings:
    declared: SettingsFile = field(default_factory=SettingsFile)
    path: Path | None = None

    def thresholds(self, definition: Rule) -> Thresholds:
        return {**definition.thresholds, **self.declared.thresholds.get(definition.name, {})}

    def apply_rules(self, report: Report, scope: str, subject: object, run: str | None) -> None:
        """Apply every rule of `scope` to `subject`."""
        for definition, check in checks_for(scope):
            record(report, definition, check(subject, self.thresholds(definition)), run)

    def waive(self, report: Report, void: Collection[Waiver] = ()) -> set[Waiver]:
        """Set the waived findings apart. Returns the waivers that matched."""
        kept, used = [], set()
        for finding in report.findings:
            covering = [waiver for waiver in self.declared.waivers if waiver.covers(finding) and waiver not in void]
            used.update(covering)
            if covering:
                report.waived.append(Waived(finding=finding, reason=covering[0].reason))
            else:
                kept.append(finding)
        report.findings = kept
        return used

    def settle(self, report: Report) -> None:
        """Set waived findings apart, then fold similar ones."""
        self.waive(report)
        report.findings = fold(report.findings)

    def report_unused(self, used: Collection[Waiver], report: Report) -> None:
        of_pairs = {definition.name for definition, _ in checks_for("pair")}
        for index, waiver in enumerate(self.declared.waivers):
            # A waiver of a comparison's rule is used by `diff`, which a check of the registry does not run.
            if waiver not in used and waiver.rule not in of_pairs:
                message = f"the waiver of {waiver.rule} for `{waiver.scope}` matches nothing"
                place = locate_key(self.path, ["waivers", index]) if self.path else None
                record(report, all_rules()["unused-waiver"], [Seen(message, "remove the waiver", place)], None)


def load_settings(path: Path | None) -> Settings:
    if path is None:
        return Settings()
    declared = convert(read_yaml(path) or {}, SettingsFile, "the file", lambda keys: locate_key(path, keys))
    rules = all_rules()

    def known(name: str, *keys: str | int) -> Rule:
        if name not in rules:
            raise InputError(f"there is no rule `{name}`", locate_key(path, keys), suggest(name, rules))
        return rules[name]

    for index, waiver in enumerate(declared.waivers):
        if not known(waiver.rule, "waivers", index).waivable:
            message = f"`{waiver.rule}` cannot be waived: it means that a figure is not what its evidence gives"
            raise InputError(message, locate_key(path, ["waivers", index]), "correct the figure instead")
        if not waiver.reason.strip():
            raise InputError("a waiver needs a reason", locate_key(path, ["waivers", index]), "fill in `reason`")
    for name, values in declared.thresholds.items():
        offered = known(name, "thresholds", name).thresholds
        for key in values.keys() - offered.keys():
            place = locate_key(path, ["thresholds", name, key])
            raise InputError(f"the rule `{name}` has no threshold `{key}`", place, suggest(key, offered))
    return Settings(declared, path)
