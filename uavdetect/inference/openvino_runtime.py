"""Running networks on the CPU through OpenVINO, with the converted and compiled forms cached."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import openvino as ov
from filelock import FileLock

from uavdetect.cache import cache_folder, cache_key, keep_newest
from uavdetect.errors import BadFile
from uavdetect.models.info import file_digest, weights_digest
from uavdetect.processes import start_module
from uavdetect.threads import core_count

MAX_STREAMS = 8
MAX_FIXED_SHAPES = 6  # further input shapes share one compilation, which is a little slower
CACHED_MODELS = 12

# OpenVINO's bindings set up their NumPy tables on first use, and deadlock on the GIL if two threads get there together.
# So only the waiting overlaps.
_BINDINGS = threading.Lock()


class OpenVinoRuntime:
    def __init__(self, model: Path | Mapping[str, Path]) -> None:
        """Of a model file, or of exported networks by name."""
        self.streams = min(core_count(), MAX_STREAMS)
        self._folder = _converted(model) if isinstance(model, Path) else None
        self._files = model if isinstance(model, Mapping) else {}
        if self._folder:
            self._files = {path.stem: path for path in self._folder.glob("*.xml")}
        self._core = ov.Core()
        self._compiled: dict[tuple, ov.CompiledModel] = {}
        self._idle: dict[tuple, list[ov.InferRequest]] = {}

    def run(self, network: str, *inputs: np.ndarray) -> np.ndarray:
        with _BINDINGS:
            key: tuple = network, *(array.shape[1:] for array in inputs)
            if key not in self._compiled and len(self._compiled) >= MAX_FIXED_SHAPES:
                key = (network,)
            if key not in self._compiled:
                self._compiled[key], self._idle[key] = self._compile(network, key[1:]), []
            idle = self._idle[key]
            request = idle.pop() if idle else self._compiled[key].create_infer_request()
            request.start_async(list(inputs), share_inputs=True)
        request.wait()
        with _BINDINGS:
            output = request.get_output_tensor().data.copy()
            idle.append(request)
        return output

    def _compile(self, network: str, item_shapes: tuple[tuple[int, ...], ...]) -> ov.CompiledModel:
        """Fix every axis but the batch."""
        try:
            model = self._core.read_model(self._files[network])
        except RuntimeError:
            raise BadFile(self._files[network], "is damaged") from None
        if item_shapes:
            batches = (port.get_partial_shape()[0] for port in model.inputs)
            shapes = ([batch, *map(ov.Dimension, shape)] for batch, shape in zip(batches, item_shapes, strict=True))
            model.reshape(dict(enumerate(map(ov.PartialShape, shapes))))
        # A stream a core: small networks use the cores better side by side than by sharing each layer.
        settings = {
            "NUM_STREAMS": str(self.streams),
            "INFERENCE_NUM_THREADS": core_count(),
            "ENABLE_CPU_PINNING": False,
            "CACHE_DIR": str(self._folder / "compiled") if self._folder else "",
        }
        return self._core.compile_model(model, "CPU", settings)


def _converted(model: Path) -> Path:
    """Return the folder of the model's converted networks, converting it first if needed."""
    networks = cache_folder("networks")
    folder = networks / cache_key(file_digest(model), ov.get_version())
    with FileLock(networks.with_suffix(".lock")):
        if not folder.exists():
            content = model.read_bytes()  # a run may have replaced the file meanwhile, so it is named anew
            if not (folder := networks / cache_key(weights_digest(content), ov.get_version())).exists():
                _convert(model, content, folder)
                keep_newest(networks, CACHED_MODELS)
        os.utime(folder)
    return folder


def _convert(model: Path, content: bytes, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        copy, converted = Path(scratch, "model.safetensors"), Path(scratch, "converted")
        copy.write_bytes(content)
        converted.mkdir()
        output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "encoding": "utf-8", "errors": "replace"}
        child = start_module("uavdetect.inference.convert", [str(copy), str(converted)], **output)
        complaint = child.communicate()[1].strip().rpartition("\n")[2]
        if child.returncode:
            raise BadFile(model, f"could not be prepared for detection ({complaint.removeprefix('is ')})")
        converted.rename(folder)
