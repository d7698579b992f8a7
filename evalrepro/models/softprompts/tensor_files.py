"""Reads and writes safetensors files, which hold no code."""

from __future__ import annotations

from pathlib import Path

import safetensors.torch
import torch

from evalrepro.errors import InputError, at
from evalrepro.files.atomic import atomic_writer

Tensors = dict[str, torch.Tensor]


def write_tensors(path: Path, tensors: Tensors) -> None:
    data = safetensors.torch.save({name: tensor.detach().cpu().clone() for name, tensor in tensors.items()})
    with atomic_writer(path) as file:
        file.write(data)


def read_tensors(path: Path, fix: str) -> Tensors:
    try:
        return dict(safetensors.torch.load(path.read_bytes()))
    except safetensors.SafetensorError as error:
        raise InputError(f"this is not a whole safetensors file: {error}", at(path), fix) from None
