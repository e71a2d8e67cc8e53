"""One ONNX network, run by OpenVINO on the calling thread."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from vihand.errors import InputError

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # Read when OpenVINO is imported
import openvino

# One thread is the quickest per unit of CPU time, and gives the same answer on every run.
_SETTINGS = {
    "INFERENCE_NUM_THREADS": 1,
    "PERFORMANCE_HINT": "LATENCY",
    "ENABLE_CPU_PINNING": False,
    "INFERENCE_PRECISION_HINT": "f32",
}
_ASSETS = Path(__file__).parents[1] / "assets"


@cache
def _core() -> openvino.Core:
    return openvino.Core()


@cache
def _cache() -> dict[str, str]:
    """Compiled networks load in half the time. Users' own are not kept, as they may be private."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "vihand"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return {"CACHE_DIR": str(folder)} if os.access(folder, os.W_OK) else {}


@lru_cache(maxsize=12)
def _compiled(
    path: Path, changed_ns: int, outputs: tuple[str, ...], image_shape: tuple[int, ...] | None
) -> openvino.CompiledModel:
    """Shared by all of a process's trackers, for as long as the file stays unchanged."""
    whole = _core().read_model(path)
    if image_shape:
        whole.reshape({"image": [1, *image_shape]})
    model = openvino.Model([whole.output(name) for name in outputs], whole.get_parameters())
    settings = _SETTINGS | (_cache() if path.is_relative_to(_ASSETS) else {})
    return _core().compile_model(model, "CPU", settings)


class Session:
    """Write into `inputs`, call `run`, and read `outputs` before the next run. No batch axis."""

    def __init__(
        self, path: Path, outputs: Sequence[str], image_shape: tuple[int, ...] | None = None
    ) -> None:
        """Whatever only other outputs need is never computed."""
        try:
            compiled = _compiled(path, path.stat().st_mtime_ns, tuple(outputs), image_shape)
        except (OSError, RuntimeError) as error:
            raise InputError(f"Cannot load the network {path}. Copy the bundle again.") from error
        self._request = compiled.create_infer_request()
        self.inputs: dict[str, np.ndarray] = {
            port.any_name: self._request.get_tensor(port).data[0] for port in compiled.inputs
        }
        self.outputs: list[np.ndarray] = [tensor.data[0] for tensor in self._request.output_tensors]

    def run(self) -> None:
        self._request.infer(share_outputs=True)
