"""Composes a config as Hydra does, without starting Hydra.

Hydra's own code orders the defaults list, but no plug-in is imported, no search path followed and no resolver
run, so a branch under audit cannot run code here. It is also far faster than `hydra.compose`.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from hydra import version as hydra_version
from hydra._internal.config_repository import ConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra.core.default_element import InputDefault, ResultDefault
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evalrepro.config.escapes import KeyPath, escaped_keys, refuse_bare_backslashes, unescape
from evalrepro.config.overrides import chooses_option, is_for_hydra, normalize, parse_override
from evalrepro.config.tree import ConfigTree
from evalrepro.errors import InputError, Location, at, suggest
from evalrepro.files.typed import Keys
from evalrepro.files.yamlfile import locate_key

_RESOLVER = re.compile(r"\$\{\s*[\w.${}-]+\s*:")
_NO_CONFIG = OmegaConf.create({})


@dataclass(frozen=True)
class Config:
    """Composed values, which know where each was written."""

    values: dict[str, Any]
    tree: ConfigTree
    sources: tuple[ResultDefault, ...] = ()
    overridden: tuple[str, ...] = ()
    origin: Location | None = None
    """Where the overrides were written; None for the command line."""
    prefix: tuple[str, ...] = ()
    escaped: tuple[KeyPath, ...] = ()
    """The keys that an override sets to a value with a backslash."""
    typed: tuple[str, ...] = ()
    """The overrides as they were written."""

    def unescaped(self) -> Config:
        """With `\\\\n` and its like read in the values of overrides."""
        if not self.escaped:
            return self
        values = copy.deepcopy(self.values)
        try:
            refuse_bare_backslashes(self.typed)
            for keys in (keys for keys in self.escaped if _depth(values, keys) == len(keys)):
                holder = reduce(getitem, keys[:-1], values)
                holder[keys[-1]] = unescape(holder[keys[-1]], ".".join(keys))
        except InputError as error:
            raise error.placed(self.origin) from None
        return replace(self, values=values, escaped=())

    def section(self, key: str) -> Config:
        """The mapping under `key`, which is empty if there is none."""
        values = self.values.get(key)
        if not isinstance(values, dict | None):
            raise InputError(f"`{key}` must be a mapping", self.locate([key]), "write it as `key: value` lines")
        return replace(self, values=values or {}, prefix=(*self.prefix, key))

    def locate(self, keys: Keys = ()) -> Location | None:
        """The file and line that set the value under `keys`, or the nearest value above it."""
        wanted = [*self.prefix, *map(str, keys)]
        if any(wanted[: key.count(".") + 1] == key.split(".") for key in self.overridden):
            return self.origin
        best: tuple[int, Path, list[str]] | None = None
        for source in self.sources:
            file, package = self.tree[_config_name(source.config_path)], _package(source)
            if file.path and wanted[: len(package)] == package:
                inner = wanted[len(package) :]
                depth = len(package) + _depth(file.values, inner)
                if best is None or depth >= best[0]:
                    best = depth, file.path, inner
        return locate_key(best[1], best[2]) if best else self.origin

    def option(self, group: str, name: str, place: Location | None = None) -> Config:
        """One option of a group, composed by itself: a suite's member, or a parser that a task names."""
        if f"{group}/{name}" not in self.tree:
            raise InputError(
                f"there is no {group} `{name}` in conf/{group}/", place, suggest(name, self.tree.options(group))
            )
        return _compose(self.tree, f"{group}/{name}", [], None, resolvers=False).section(group)


def _config_name(config_path: str | None) -> str:
    return (config_path or "").removesuffix(".yaml")


def _package(source: ResultDefault) -> list[str]:
    return source.package.split(".") if source.package else []


def _depth(values: Any, keys: Sequence[str]) -> int:
    """How many of the nested `keys` exist in `values`."""
    return 1 + _depth(values[keys[0]], keys[1:]) if keys and isinstance(values, dict) and keys[0] in values else 0


class _Repository(ConfigRepository):
    """Serves a tree's defaults lists to Hydra. `primary` is the config to start from."""

    def __init__(self, tree: ConfigTree, primary: str) -> None:
        self.tree, self.sources, self._primary = tree, [], primary
        self._loaded: dict[str, ConfigResult] = {}

    def load_config(self, config_path: str) -> ConfigResult | None:
        name = _config_name(config_path)
        if name not in self._loaded:
            if name == "_start_":
                group, _, option = self._primary.partition("/")
                defaults, package = self._defaults(name, [{group: option}]), None
            elif name in self.tree:
                defaults, package = self._defaults(name, self.tree[name].defaults), self.tree[name].package
            else:
                return None
            self._loaded[name] = ConfigResult("conf", name, _NO_CONFIG, {"package": package}, defaults)
        return self._loaded[name]

    def _defaults(self, name: str, entries: list[Any]) -> list[InputDefault]:
        kept = [entry for entry in entries if not re.search(r"['/ ]hydra/", repr(entry))]
        if _RESOLVER.search(repr(kept)):
            raise InputError("`defaults` cannot call a resolver", at(self.tree.paths[name]), "name the option")
        key = ("defaults", name, repr(kept))
        if kept and key not in self.tree.memo:
            self.tree.memo[key] = self._create_defaults_list(name, OmegaConf.create(kept))
        return list(self.tree.memo.get(key, ()))

    def group_exists(self, config_path: str) -> bool:
        return config_path in self.tree.groups

    def config_exists(self, config_path: str) -> bool:
        return config_path == "_start_" or _config_name(config_path) in self.tree

    def get_group_options(self, group_name: str, results_filter: ObjectType | None = None) -> list[str]:
        return self.tree.options(group_name)


def compose(
    tree: ConfigTree, overrides: Sequence[str], origin: Location | None = None, *, resolvers: bool = False
) -> Config:
    """The config for one experiment. Only with `resolvers` may it use the likes of `${oc.env:X}`."""
    try:
        parsed = [parse_override(normalize(text, tree)) for text in overrides if not is_for_hydra(text)]
        for override in parsed:
            if override.is_sweep_override():
                fix = "register each as an experiment" if origin else "add -m to sweep over them"
                raise InputError(f"`{override.key_or_group}` is given several values", fix=fix)
        config = _compose(tree, "config", parsed, origin, resolvers)
        return replace(config, escaped=escaped_keys(overrides), typed=tuple(overrides))
    except InputError as error:
        raise error.placed(origin) from None


def _merge_order(tree: ConfigTree, primary: str, choices: list[Override]) -> tuple[ResultDefault, ...]:
    """The files to merge, first to last."""
    hydra_version.setbase("1.3")
    start = primary if primary == "config" else "_start_"
    try:
        ordered = create_defaults_list(_Repository(tree, primary), start, choices, False, False)
    except (HydraException, ValueError, OmegaConfBaseException, RecursionError) as error:
        raise _as_input_error(error, tree) from None
    return tuple(source for source in ordered.defaults if source.config_path != "_start_")


def _compose(
    tree: ConfigTree, primary: str, overrides: list[Override], origin: Location | None, resolvers: bool
) -> Config:
    choices = [each for each in overrides if chooses_option(each, tree)]
    settings = [each for each in overrides if not chooses_option(each, tree)]
    key = (primary, *(each.input_line for each in choices))
    if key not in tree.memo:
        tree.memo[key] = _merge_order(tree, primary, choices)
    sources = tree.memo[key]
    values: dict[str, Any] = {}
    for source in sources:
        _set(values, _package(source), copy.deepcopy(tree[_config_name(source.config_path)].values))
    for override in settings:
        keys = override.key_or_group.split(".")
        if override.is_delete():
            _delete(values, keys)
        else:
            _set(values, keys, copy.deepcopy(override.value()))
    values.pop("hydra", None)
    config = Config(values, tree, sources, tuple(o.key_or_group for o in settings), origin)
    return replace(config, values=_interpolated(config, resolvers))


def _as_input_error(error: Exception, tree: ConfigTree) -> InputError:
    text = str(error).strip()
    if unset := re.match(r"You must specify '([^']+)'", text):
        options = ", ".join(tree.options(unset[1]))
        return InputError(f"no {unset[1]} is chosen", fix=f"add {unset[1]}=NAME, with one of: {options}")
    inside = re.match(r"In '?([^':]+)'?:", text)
    place = at(tree.paths[inside[1]]) if inside and inside[1] in tree.paths else None
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, option = error.missing_cfg_file.rpartition("/")
        return InputError(f"there is no config `{error.missing_cfg_file}`", place, suggest(option, tree.options(group)))
    if isinstance(error, RecursionError):
        return InputError("a config's `defaults` lead back to itself", fix="remove the circular entry in conf/")
    return InputError(" ".join(text.split()), place, "correct the `defaults` list or the override")


def _set(values: dict[str, Any], keys: Sequence[str], value: Any) -> None:
    """Mappings merge, and anything else replaces, as in OmegaConf."""
    if not keys:
        for key, item in value.items():
            _set(values, [key], item)
    elif len(keys) == 1 and not (isinstance(value, dict) and isinstance(values.get(keys[0]), dict)):
        values[keys[0]] = value
    elif isinstance(values.get(keys[0]), list):
        raise InputError(f"`{'.'.join(keys)}` is inside a list", fix=f"set the whole list: {keys[0]}=[a,b]")
    else:
        if not isinstance(values.get(keys[0]), dict):
            values[keys[0]] = {}
        _set(values[keys[0]], keys[1:], value)


def _delete(values: Any, keys: Sequence[str]) -> None:
    if _depth(values, keys) < len(keys):
        raise InputError(f"`{'.'.join(keys)}` is not set, so it cannot be deleted", fix="remove the override")
    for key in keys[:-1]:
        values = values[key]
    del values[keys[-1]]


def escape_templates(value: Any) -> Any:
    """Jinja's `${{ price }}` is a dollar sign and a field, where OmegaConf would see an interpolation."""
    if isinstance(value, dict):
        return {key: escape_templates(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escape_templates(item) for item in value]
    return re.sub(r"(\\*)\$\{(?=[{%#])", r"\1\1\\${", value) if isinstance(value, str) else value


def _strings(value: Any, keys: tuple[str, ...] = ()) -> list[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [found for key, item in items for found in _strings(item, (*keys, str(key)))]
    return [(keys, value)] if isinstance(value, str) else []


def _interpolated(config: Config, resolvers: bool) -> dict[str, Any]:
    references = [(keys, text) for keys, text in _strings(config.values) if re.search(r"\$\{(?![{%#])", text)]
    if not references:
        return config.values
    for keys, text in references:
        if not resolvers and _RESOLVER.search(text):
            raise InputError(
                f"`{'.'.join(keys)}` calls a resolver, so its value could differ from one machine to the next",
                config.locate(keys),
                "write the value itself",
            )
    try:
        resolved: Any = OmegaConf.to_container(OmegaConf.create(escape_templates(config.values)), resolve=True)
    except (OmegaConfBaseException, RecursionError) as error:
        key = str(getattr(error, "full_key", ""))
        raise InputError(
            f"`{key}` cannot be interpolated: {str(error).splitlines()[0]}",
            config.locate(key.split(".")),
            r"correct the reference, or write \${ for a literal ${",
        ) from None
    return dict(resolved)
