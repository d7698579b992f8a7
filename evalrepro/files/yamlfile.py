"""YAML as plain data, without YAML 1.1's surprises: `no`, `010` and `12:30` stay text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from evalrepro.errors import InputError, Location, at
from evalrepro.files.text import MAX_NESTING, MAX_YAML_BYTES, MAX_YAML_NODES, read_text

_TAG = "tag:yaml.org,2002:"
_WORDS = {"null": r"~|null|Null|NULL|", "bool": "true|True|TRUE|false|False|FALSE", "merge": "<<"}
_NUMBERS = {
    "int": r"[-+]?(?:0|[1-9][0-9]{0,17}|[1-9][0-9]{0,2}(?:_[0-9]{3})+)",
    # An unsigned exponent needs a dot before it, so that a hash such as 1234e56 stays text.
    "float": r"[-+]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+][0-9]+)",
}
_SLIPS = (
    (r"^ *\t", "the line is indented with a tab", "indent with spaces"),
    (r"^ *\xa0|:\xa0", "a no-break space stands where a space should", "type the space again"),
    (r"^```", "the text stands in a Markdown code fence", "remove the lines with ```"),
)


class Tagged(dict[str, Any]):
    """A value under a custom tag such as `!function`: a mapping's own keys, or else `value`. Never run."""

    tag: str


def _construct_tagged(loader: Any, suffix: str, node: yaml.Node) -> Tagged:
    if isinstance(node, yaml.MappingNode):
        tagged = Tagged(loader.construct_mapping(node, deep=True))
    elif isinstance(node, yaml.SequenceNode):
        tagged = Tagged(value=loader.construct_sequence(node, deep=True))
    else:
        tagged = Tagged(value=node.value)
    tagged.tag = suffix
    return tagged


@cache
def _loader(numbers_as_text: bool, custom_tags: bool) -> Any:
    base = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    loader: Any = type("Loader", (base,), {"yaml_implicit_resolvers": {}})
    for name, pattern in (_WORDS if numbers_as_text else _WORDS | _NUMBERS).items():
        loader.add_implicit_resolver(_TAG + name, re.compile(f"(?:{pattern})$"), None)
    if custom_tags:
        loader.add_multi_constructor("!", _construct_tagged)
    return loader


def _check_limits(text: str, loader: Any, path: Path) -> None:
    """Measure the document from its events, before anything is built or any alias expanded."""
    anchored: dict[str, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    nodes = 0
    for event in yaml.parse(text, Loader=loader):
        if isinstance(event, yaml.AliasEvent):
            # An alias to a node that is still open contains itself.
            recursive = any(anchor == event.anchor for anchor, _ in open_nodes)
            nodes += MAX_YAML_NODES if recursive else anchored.get(event.anchor or "", 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, nodes))
            nodes += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            anchored[anchor or ""] = nodes - before
        elif isinstance(event, yaml.ScalarEvent):
            nodes += 1
        if nodes > MAX_YAML_NODES or len(open_nodes) > MAX_NESTING:
            raise InputError(
                f"the YAML is over the limit of {MAX_YAML_NODES:,} values (aliases expanded) or {MAX_NESTING} levels",
                at(path, event.start_mark.line + 1 if event.start_mark else None),
                "use fewer aliases and less nesting",
            )


def _check_keys(node: yaml.Node, path: Path) -> None:
    if isinstance(node, yaml.SequenceNode):
        for child in node.value:
            _check_keys(child, path)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, child in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value.startswith("\xa0"):
                    raise InputError(f"not valid YAML: {_SLIPS[1][1]}", at(path, key.start_mark.line + 1), _SLIPS[1][2])
                if key.value in seen:
                    place = at(path, key.start_mark.line + 1)
                    raise InputError(f"the key `{key.value}` is given twice", place, "keep one of them")
                seen.add(key.value)
            _check_keys(child, path)


def parse_yaml(text: str, path: Path, *, numbers_as_text: bool = False, custom_tags: bool = False) -> Any:
    """Parse one document. With `custom_tags`, `!Name` values become `Tagged`; otherwise they are refused."""
    loader_class = _loader(numbers_as_text, custom_tags)
    try:
        _check_limits(text, loader_class, path)
        loader = loader_class(text)
        node = loader.get_single_node()
        if node is None:
            return None
        _check_keys(node, path)
        return loader.construct_document(node)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # the last three: `!!int x` and the like
        raise _refusal(error, text, path) from None


def _refusal(error: Exception, text: str, path: Path) -> InputError:
    mark = getattr(error, "problem_mark", None)
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    # The parser often stops a line after the cause.
    near = list(enumerate(text.split("\n"), 1))[max(mark.line - 1, 0) : mark.line + 1] if mark else []
    for number, line in near:
        for pattern, cause, fix in _SLIPS:
            if re.search(pattern, line):
                return InputError(f"not valid YAML: {cause}", at(path, number), fix)
    fix = "indent with spaces, and put regexes and templates in single quotes"
    return InputError(f"not valid YAML: {problem}", at(path, mark.line + 1 if mark else None), fix)


def read_yaml(path: Path, *, numbers_as_text: bool = False, custom_tags: bool = False) -> Any:
    text = read_text(path, MAX_YAML_BYTES)
    return parse_yaml(text, path, numbers_as_text=numbers_as_text, custom_tags=custom_tags)


def locate_key(path: Path, keys: Iterable[str | int]) -> Location:
    """The line of the deepest of `keys` that the file holds."""
    try:
        node = yaml.compose(read_text(path, MAX_YAML_BYTES), Loader=_loader(False, False))
    except (InputError, yaml.YAMLError):
        return at(path)
    line = None
    for key in keys:
        if isinstance(node, yaml.MappingNode):
            children = {name.value: (name, child) for name, child in node.value if isinstance(name.value, str)}
        elif isinstance(node, yaml.SequenceNode):
            children = {str(index): (child, child) for index, child in enumerate(node.value)}
        else:
            break
        if str(key) not in children:
            break
        start, node = children[str(key)]
        line = start.start_mark.line + 1
    return at(path, line)
