"""As much of a task's contract as a run's files hold, in one form for every tool.

None always means unknown, and unknown never equals unknown. "There is none" is an empty string or tuple.
"""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct, structs

from evalrepro.files.secrets import without_secrets


class ModelSetup(Struct, frozen=True):
    name: str | None = None
    """The hub name, folder or API name."""
    revision: str | None = None
    """A commit or digest; or the branch name, if that is all there is."""
    dtype: str | None = None
    adapter: str | None = None
    backend: str | None = None
    """`hf` for local transformers weights, `api` for a served model, or the tool's own word."""
    context_window: int | None = None
    soft_prompts: dict[str, Any] | None = None


class DataSetup(Struct, frozen=True):
    name: str | None = None
    revision: str | None = None
    limit: int | None = None


class PromptSetup(Struct, frozen=True):
    template: str | None = None
    target: str | None = None
    choices: str | None = None
    description: str | None = None
    target_delimiter: str | None = None
    fewshot_delimiter: str | None = None
    layout: dict[str, Any] | None = None
    """Any other settings that shape the prompt, in the tool's own terms."""


class ShotsSetup(Struct, frozen=True):
    count: int | None = None
    is_maximum: bool = False
    """Demonstrations may be dropped to fit."""
    sampler: str | None = None
    seed: int | None = None
    pool: str | None = None


class ChatSetup(Struct, frozen=True):
    used: bool | None = None
    template: str | None = None
    """A digest of the chat template."""
    system_prompt: str | None = None
    multiturn: bool | None = None


class DecodingSetup(Struct, frozen=True):
    temperature: float | None = None
    """0 for greedy decoding."""
    top_p: float | None = None
    top_k: int | None = None
    max_tokens: int | None = None
    stops: tuple[str, ...] | None = None
    """Sorted."""
    repeats: int | None = None
    seed: int | None = None


class JudgeSetup(Struct, frozen=True):
    model: str | None = None
    prompt: str | None = None
    baseline: str | None = None
    ties: str | None = None
    pairwise: bool = True


class Setup(Struct, frozen=True):
    output_type: str | None = None
    """`generate_until`, `multiple_choice`, `loglikelihood` or `loglikelihood_rolling`."""
    version: str | None = None
    model: ModelSetup = ModelSetup()
    data: DataSetup = DataSetup()
    prompt: PromptSetup = PromptSetup()
    shots: ShotsSetup = ShotsSetup()
    chat: ChatSetup = ChatSetup()
    decoding: DecodingSetup = DecodingSetup()
    judge: JudgeSetup | None = None
    """None where no model grades the replies."""
    settings: dict[str, Any] | None = None
    """Every other setting that the run records and that is not known to be harmless: see `runs.settings`."""

    def with_shots(self, count: int) -> Setup:
        return msgspec.structs.replace(self, shots=msgspec.structs.replace(self.shots, count=count))

    def without_secrets(self) -> Setup:
        """The wording of prompts stays as it is."""
        model, data, judge = (
            part and structs.replace(part, **without_secrets(structs.asdict(part)))
            for part in (self.model, self.data, self.judge)
        )
        prompt = structs.replace(self.prompt, layout=without_secrets(self.prompt.layout))
        settings = without_secrets(self.settings)
        return structs.replace(self, model=model, data=data, judge=judge, prompt=prompt, settings=settings)

    def fields(self) -> dict[str, Any]:
        """Every field by its dotted name, such as `shots.count`."""
        flat: dict[str, Any] = {}
        for name, part in msgspec.structs.asdict(self).items():
            if isinstance(part, Struct):
                flat |= {f"{name}.{key}": value for key, value in msgspec.structs.asdict(part).items()}
            elif name not in ("judge", "settings"):
                flat[name] = part
        return flat | {name: value for name, value in self.setting_fields().items() if flat.get(name) is None}

    def setting_fields(self) -> dict[str, Any]:
        """`settings` by the names that reports and `--vary` use."""
        return {
            key if key.startswith(("model.", "decoding.", "judge.")) else f"settings.{key}": value
            for key, value in (self.settings or {}).items()
        }
