"""Finds a model's files, in a local folder or the hub's cache, and downloads those that are missing."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import huggingface_hub

from evalrepro.contract.model import Weights
from evalrepro.errors import InputError

_LOG = logging.getLogger(__name__)

# fmt: off
_SMALL_FILES = [
    "config.json", "generation_config.json", "adapter_config.json", "model.safetensors.index.json",
    "pytorch_model.bin.index.json", "tokenizer*", "special_tokens_map.json", "added_tokens.json", "vocab.*",
    "merges.txt", "tekken.json", "*.model", "*.spm", "chat_template.*",
]
# fmt: on
# The first of these that a repository has is fetched. torch reads `.bin` files with its restricted unpickler.
_WEIGHT_FILES = ("model.safetensors", "adapter_model.safetensors", "pytorch_model.bin", "adapter_model.bin")


@dataclass(frozen=True)
class Checkpoint:
    """Weights, and the folder that a local path is relative to."""

    weights: Weights
    root: Path

    def folder(self, *, with_weights: bool) -> Path:
        """A folder with the config and the tokenizer, fetched if need be."""
        if self.weights.folder:
            if not (folder := self.root / self.weights.folder.path).is_dir():
                raise InputError(f"the folder `{self.weights}` does not exist", fix="run `dvc pull` if DVC holds it")
            return folder
        if with_weights and not any(map(self._has_weights, _WEIGHT_FILES)):
            _LOG.info("downloading the weights of %s", self.weights)
            for name in _WEIGHT_FILES:
                self._fetch([*self._shards(name), *_SMALL_FILES])  # patterns that match nothing would be an error
                if self._has_weights(name):
                    break
        return self._snapshot

    def _shards(self, name: str) -> set[str]:
        index = self._snapshot / f"{name}.index.json"
        return set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else {name}

    def _has_weights(self, name: str) -> bool:
        return all((self._snapshot / shard).exists() for shard in self._shards(name))

    @cached_property
    def _snapshot(self) -> Path:
        return self._fetch(_SMALL_FILES)

    def _fetch(self, patterns: list[str]) -> Path:
        for library in ("huggingface_hub", "httpx", "httpx2"):
            logging.getLogger(library).setLevel(logging.ERROR)
        try:
            return Path(
                huggingface_hub.snapshot_download(
                    self.weights.repo, revision=self.weights.revision, allow_patterns=patterns, ignore_patterns="*/*"
                )
            )
        except Exception as error:  # the HTTP client's own errors come through, too
            message = f"cannot fetch `{self.weights}` at {self.weights.revision}: {_first_line(error)}"
            fix = "check the name, the revision, the network and HF_HUB_OFFLINE; for a gated model, run `hf auth login`"
            raise InputError(message, fix=fix) from error

    @contextmanager
    def explaining_errors(self, part: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each file format's library raises its own kinds
            reason = _first_line(error)
            fix = "check that its files are whole, and that this version of transformers knows the model"
            if "trust_remote_code" in str(error):
                reason, fix = "it needs code of its own, which is never run", "serve it, and use `backend: openai`"
            elif "weights_only" in str(error):
                reason, fix = "its pickle holds more than tensors, and is never run", "save the weights as safetensors"
            elif "out of memory" in str(error):
                fix = "use a smaller dtype, or a device with more memory"
            raise InputError(f"cannot load the {part} of `{self.weights}`: {reason}", fix=fix) from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
