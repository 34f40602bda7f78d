"""Puts a model folder, a device and a runtime together."""

import ctypes
import os
from pathlib import Path

from model_lib.config import ModelConfig
from model_lib.extractors.base import Extractor
from model_lib.extractors.dual_mrc import DualMrcExtractor
from model_lib.extractors.ote_mtl import OteMtlExtractor
from model_lib.folder import ModelInfo, describe, graph_file
from model_lib.runtimes.base import Runtime
from schemas.errors import UserError

DEVICES = ("auto", "cpu", "cuda")


def load(
    name_or_dir: str | Path = "ote-mtl",
    style: str | None = None,
    device: str = "auto",
    min_confidence: float | None = None,
    threads: int | None = None,
    int8: bool = True,
) -> Extractor:
    """Loads a model. By default: its first style, its tuned thresholds, a GPU if there is one, and all cores.

    Without `int8`, the CPU computes in float32 with torch, which is the slow reference.
    """
    info = describe(name_or_dir)
    style = info.chosen_style(style)
    check_min_confidence(min_confidence)
    runtime = _runtime(info, style, resolve_device(device), threads or usable_cores(), int8)
    return extractor_class(info.config)(info.config, info.tokenizer(), runtime, style, min_confidence)


def check_min_confidence(value: float | None) -> None:
    if value is not None and not 0 <= value <= 1:
        raise UserError(f"min_confidence must be between 0 and 1, not {value}.")


def extractor_class(config: ModelConfig) -> type[Extractor]:
    return OteMtlExtractor if config.architecture == "ote-mtl" else DualMrcExtractor


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def resolve_device(device: str) -> str:
    """Returns "cpu" or "cuda". Asking for a GPU that is not there is an error."""
    if device not in DEVICES:
        raise UserError(f"Unknown device {device!r}. Use one of: {', '.join(DEVICES)}.")
    if device != "cpu" and _has_gpu():
        return "cuda"
    if device == "cuda":
        raise UserError("--device cuda needs an NVIDIA GPU, its driver and a CUDA build of torch. Use --device cpu.")
    return "cpu"


def _has_gpu() -> bool:
    try:  # importing torch takes seconds, so ask for the driver first
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def _runtime(info: ModelInfo, style: str, device: str, threads: int, int8: bool) -> Runtime:
    if device == "cpu" and int8 and info.config.int8:
        from model_lib.runtimes.onnx_runtime import OnnxRuntime

        weights = info.weights()
        with info.reading(graph_file(style)) as graph:
            return OnnxRuntime(graph.read_bytes(), weights, threads)
    import torch

    from model_lib.networks.storage import load_network
    from model_lib.runtimes.torch_runtime import TorchRuntime

    torch.set_num_threads(min(threads, torch.get_num_threads()))
    return TorchRuntime(load_network(info), style, device, threads)
