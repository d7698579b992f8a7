"""Jinja templates from configs and logs, rendered only in Jinja's sandbox."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evalrepro.errors import InputError, suggest

_ENVIRONMENT = ImmutableSandboxedEnvironment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)


@lru_cache(maxsize=4096)
def compile_template(source: str) -> jinja2.Template:
    try:
        return _ENVIRONMENT.from_string(source)
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"the template {source!r} is not valid: {error.message}", fix="correct it") from None


def render(source: str, row: Mapping[str, Any]) -> str:
    template = compile_template(source)
    try:
        return template.render(row)
    except jinja2.UndefinedError as error:
        missing = re.fullmatch(r"'(.*)' is undefined", str(error))
        if missing:
            raise InputError(f"the row has no column `{missing[1]}`", fix=suggest(missing[1], row)) from None
        raise InputError(f"the template {source!r} failed: {error}", fix="correct it") from None
    except Exception as error:  # a template can raise whatever its operators do
        raise InputError(f"the template {source!r} failed: {error}", fix="correct it") from None
