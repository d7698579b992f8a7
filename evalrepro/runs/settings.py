"""Flattens what a tool records of a run into `Setup.settings`. A setting is kept unless it is listed as harmless."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from evalrepro.files.secrets import is_secret_name, without_secrets

IN_THE_ITEMS = "it acts only through the stored prompts and references, which are compared themselves"
A_LABEL = "a label"
A_SEED = "another seed is another draw, not another set-up"
A_RESULT = "measured during the run, not set for it"
SOFTWARE = "names the software and the machine, whose effect `runtime-drift` looks for in the outputs"

HARMLESS_NAMES = {
    "where files are kept": (
        "*_dir *_folder cache_path out*_path log*_path save*_path result*_path config_source local_files_only"
    ),
    "how the work is batched, and on which devices": (
        "batch_size batch_sizes max_batch_size max_num_seqs max_num_batched_tokens device devices device_map gpus "
        "parallelize *_parallel_size tp_size dp_size distributed_executor_backend gpu_memory_utilization "
        "gpu_memory_utilisation mem_fraction_static max_memory_per_gpu max_cpu_memory swap_space cpu_offload_gb "
        "low_cpu_mem_usage enforce_eager disable_custom_all_reduce num_workers num_threads"
    ),
    "how the server is reached": (
        "base_url api_base api_key_env num_concurrent concurrent_requests max_connections max_retries timeout "
        "attempt_timeout verify_certificate ca_cert_path"
    ),
    "a permission, without which the run would not have started": "trust_remote_code use_auth_token unsafe_code",
    "what is printed": "verbose verbosity disable_tqdm disable_log_stats log_level",
    "a time stamp": "date created timestamp start_time end_time",
    A_SEED: "seed random_seed numpy_seed torch_seed",
}
"""By reason: the names that are harmless in any tool, at any depth."""
_A_KEY = "a key or token"
_NAMES_A_FILE = re.compile(r"_(?:path|file)$")
_MAX_DEPTH = 8


@lru_cache(maxsize=64)
def _matcher(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """With one group for each entry, which holds shell patterns apart by spaces."""
    groups = ("|".join(map(fnmatch.translate, entry.split())) or "(?!)" for entry in patterns)
    return re.compile("|".join(f"(?P<e{index}>{group})" for index, group in enumerate(groups)) or "(?!)")


def _reason_in(table: Mapping[str, str], key: str) -> str | None:
    match = _matcher(tuple(table.values())).match(key)
    return list(table)[int(str(match.lastgroup)[1:])] if match else None


@dataclass(frozen=True)
class SettingKeys:
    """What one tool's keys mean. They are dotted paths in its files, and `*` stands for any text.

    A pattern that matches a section covers all that lies in it.
    """

    harmless: Mapping[str, str] = field(default_factory=dict)
    """By reason: the keys that cannot move a score."""
    read: str = ""
    """The keys that another field of the set-up holds, or that are checked as claims."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Values that mean the same as the key's absence, as in releases that lack it."""
    names: Mapping[str, str] = field(default_factory=dict)
    """Shorter names for the starts of keys. `decoding.`, `judge.` and `model.` make them fields of those parts."""

    def reason(self, key: str) -> str | None:
        """Why the key or a section above it is harmless, if it is."""
        parts = key.split(".")
        reasons = (self._own_reason(".".join(parts[:end])) for end in range(1, len(parts) + 1))
        return next(filter(None, reasons), None)

    def _own_reason(self, key: str) -> str | None:
        name = key.rpartition(".")[2]
        return _A_KEY if is_secret_name(name) else _reason_in(self.harmless, key) or _reason_in(HARMLESS_NAMES, name)

    @cached_property
    def _is_left_out(self) -> Any:
        """Cached, since a suite's thousands of tasks have the same keys."""
        return lru_cache(maxsize=4096)(lambda key: bool(_matcher((self.read,)).match(key) or self._own_reason(key)))

    def settings(self, recorded: Mapping[str, Any]) -> dict[str, Any]:
        """The rest, flat and with keys and tokens hidden. What is null or empty was not set."""
        found = {}
        for key, value in self._leaves(recorded, "", _MAX_DEPTH):
            if value not in (None, "", [], {}) and self.defaults.get(key) != value:
                start = next((start for start in self.names if key.startswith(start)), "")
                found[self.names.get(start, "") + key.removeprefix(start)] = without_secrets(_by_name(key, value))
        return found

    def _leaves(self, section: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
        for name, value in section.items():
            if self._is_left_out(key := f"{prefix}{name}"):
                continue
            if isinstance(value, dict) and depth:
                yield from self._leaves(value, f"{key}.", depth - 1)
            else:
                yield key, value


def _by_name(key: str, value: Any) -> Any:
    """Which file was read can matter, but not the folder that it lay in."""
    is_path = isinstance(value, str) and _NAMES_A_FILE.search(key)
    return re.split(r"[/\\]", value.rstrip("/\\"))[-1] if is_path else value
