"""JSON Schema validation that fetches nothing, and runs the schema's regexes under the time limit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from evalrepro.errors import InputError
from evalrepro.guards.patterns import compile_pattern


def _objects(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _objects(child)


def _refuse_unsafe(schema: dict[str, Any]) -> None:
    parts = list(_objects(schema))
    for part in parts:
        for keyword in ("$ref", "$dynamicRef"):
            if isinstance(part.get(keyword), str) and not part[keyword].startswith("#"):
                raise InputError(f"the schema refers to {part[keyword]}", fix="copy that part into its `$defs`")
        # jsonschema would hand such a part to a validator whose regexes have no time limit.
        if isinstance(part.get("$schema"), str):
            raise InputError("the schema has a `$schema` below its top level", fix="remove that key")
    if all(any(keyword in part for part in parts) for keyword in ("patternProperties", "unevaluatedProperties")):
        message = "`unevaluatedProperties` cannot be checked under a time limit beside `patternProperties`"
        raise InputError(message, fix="use `additionalProperties`")


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[Any]:
    if isinstance(instance, str) and not compile_pattern(pattern).search(instance):
        yield from validator.descend(instance, False)


def _pattern_properties(validator: Any, patterns: dict[str, Any], instance: Any, schema: Any) -> Iterator[Any]:
    for key in instance if isinstance(instance, dict) else ():
        for pattern, subschema in patterns.items():
            if compile_pattern(pattern).search(key):
                yield from validator.descend(instance[key], subschema)


def _additional_properties(validator: Any, subschema: Any, instance: Any, schema: Any) -> Iterator[Any]:
    patterns = [compile_pattern(pattern) for pattern in schema.get("patternProperties", ())]
    for key in instance if isinstance(instance, dict) else ():
        if key not in schema.get("properties", ()) and not any(pattern.search(key) for pattern in patterns):
            yield from validator.descend(instance[key], subschema)


_TIMED = {"pattern": _pattern, "patternProperties": _pattern_properties, "additionalProperties": _additional_properties}


class Schema:
    """Draft 2020-12, unless the schema names another. `format` is not asserted."""

    def __init__(self, schema: dict[str, Any]) -> None:
        import jsonschema
        import referencing

        body = {key: value for key, value in schema.items() if key != "$schema"}
        _refuse_unsafe(body)
        named = {"$schema": str(schema.get("$schema"))}
        validators: Any = jsonschema.validators
        draft = validators.validator_for(named, default=jsonschema.Draft202012Validator)
        try:
            draft.check_schema(schema)
        except jsonschema.SchemaError as error:
            message = f"the schema is not valid at {error.json_path}: {error.message}"
            raise InputError(message, fix="correct it") from None
        self._validator = validators.extend(draft, _TIMED)(body, registry=referencing.Registry())

    def accepts(self, document: Any) -> bool:
        from referencing.exceptions import Unresolvable

        try:
            return bool(self._validator.is_valid(document))
        except Unresolvable as error:
            raise InputError(f"the schema has no part `{error.ref}`", fix="correct the `$ref`") from None
        except (RecursionError, OverflowError):
            return False
