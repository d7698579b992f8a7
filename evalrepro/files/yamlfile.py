"""Reads and writes YAML as plain data, without YAML 1.1's surprises: `no`, `010` and `12:30` stay text."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from evalrepro.errors import InputError, Location, at
from evalrepro.files.atomic import write_atomic
from evalrepro.files.text import MAX_NESTING, MAX_YAML_BYTES, MAX_YAML_NODES, read_text

_TAG = "tag:yaml.org,2002:"
_KEYWORDS = {"null": r"~|null|Null|NULL|", "bool": "true|True|TRUE|false|False|FALSE", "merge": "<<"}
_NUMBERS = {
    "int": r"[-+]?(?:0|[1-9][0-9]{0,17}|[1-9][0-9]{0,2}(?:_[0-9]{3})+)",
    # An unsigned exponent needs a dot before it, so that a hash such as 1234e56 stays text.
    "float": r"[-+]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+][0-9]+)",
}
_COMMON_MISTAKES = (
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
    for name, pattern in (_KEYWORDS if numbers_as_text else _KEYWORDS | _NUMBERS).items():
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


def _no_break_space(node: yaml.Node, path: Path) -> InputError:
    _, cause, fix = _COMMON_MISTAKES[1]
    return InputError(f"not valid YAML: {cause}", at(path, node.start_mark.line + 1), fix)


def _check_keys(node: yaml.Node, path: Path) -> None:
    if isinstance(node, yaml.SequenceNode):
        for child in node.value:
            _check_keys(child, path)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, child in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value.startswith("\xa0"):
                    raise _no_break_space(key, path)
                if key.value in seen:
                    place = at(path, key.start_mark.line + 1)
                    raise InputError(f"the key `{key.value}` is given twice", place, "keep one of them")
                seen.add(key.value)
            _check_keys(child, path)


def parse_yaml(
    text: str, path: Path, *, numbers_as_text: bool = False, custom_tags: bool = False, repeated_keys: bool = False
) -> Any:
    """Parse one document. With `custom_tags`, `!Name` values become `Tagged`; otherwise they are refused."""
    loader_class = _loader(numbers_as_text, custom_tags)
    try:
        _check_limits(text, loader_class, path)
        loader = loader_class(text)
        node = loader.get_single_node()
        if node is None:
            return None
        if isinstance(node, yaml.ScalarNode) and ":\xa0" in node.value:  # a lone key and its value, taken for one text
            raise _no_break_space(node, path)
        if not repeated_keys:
            _check_keys(node, path)
        return loader.construct_document(node)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # the last three: `!!int x` and the like
        raise _syntax_error(error, text, path) from None


def _syntax_error(error: Exception, text: str, path: Path) -> InputError:
    mark = getattr(error, "problem_mark", None)
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    # The parser often stops a line after the cause.
    near = list(enumerate(text.split("\n"), 1))[max(mark.line - 1, 0) : mark.line + 1] if mark else []
    for number, line in near:
        for pattern, cause, fix in _COMMON_MISTAKES:
            if re.search(pattern, line):
                return InputError(f"not valid YAML: {cause}", at(path, number), fix)
    fix = "indent with spaces, and put regexes and templates in single quotes"
    return InputError(f"not valid YAML: {problem}", at(path, mark.line + 1 if mark else None), fix)


def read_yaml(path: Path, **options: bool) -> Any:
    return parse_yaml(read_text(path, MAX_YAML_BYTES), path, **options)


def _find_node(path: Path, keys: Iterable[str | int]) -> tuple[Any, int | None]:
    """The node under the deepest of `keys` that the file holds, and the line of that key."""
    try:
        node = yaml.compose(read_text(path, MAX_YAML_BYTES), Loader=_loader(False, False))
    except (InputError, yaml.YAMLError):
        return None, None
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
    return node, line


def locate_key(path: Path, keys: Iterable[str | int]) -> Location:
    """The line of the deepest of `keys` that the file holds."""
    return at(path, _find_node(path, keys)[1])


def entry_lines(path: Path, keys: Iterable[str | int]) -> dict[int, int]:
    """The line of each entry of the list under `keys`, by its index, from one parse of the file."""
    node, _ = _find_node(path, keys)
    entries = node.value if isinstance(node, yaml.SequenceNode) else []
    return {index: entry.start_mark.line + 1 for index, entry in enumerate(entries)}


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Loaders disagree on which bare words are numbers (`1e3`), and a line break is easier to see as `\n`.
        is_quoted = not text.isprintable() or re.fullmatch(r"[-+.\d][-+.\d_eE]*", text)
        return self.represent_scalar(_TAG + "str", text, style='"' if is_quoted else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump_yaml(data: object, *, compact: bool = False) -> str:
    """Plain data as YAML that we, Hydra and DVC all read back alike. `compact` puts flat collections on one line."""
    style = None if compact else False
    try:
        return yaml.dump(
            data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**6, default_flow_style=style
        )
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None


@contextmanager
def edit_yaml(path: Path) -> Iterator[Any]:
    """The mapping in a user's file, which is written back with its comments and order once the block ends."""
    from ruamel.yaml import YAML

    editor = YAML()
    editor.width = 4096
    editor.indent(sequence=4, offset=2)
    document = (editor.load(read_text(path, MAX_YAML_BYTES)) if path.is_file() else None) or {}
    yield document
    text = io.BytesIO()
    editor.dump(document, text)
    write_atomic(path, text.getvalue())
