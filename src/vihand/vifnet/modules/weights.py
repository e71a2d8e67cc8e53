"""Building a bundle's networks, and writing them as ONNX and as trainable weights."""

import copy
import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import safetensors.torch
import torch
from torch import Tensor, nn

from vihand.errors import InputError
from vihand.vifnet.architecture import Architecture
from vihand.vifnet.bundle import Bundle
from vihand.vifnet.modules.finder import Finder
from vihand.vifnet.modules.vifnet import Student, VIFNet

Network = Finder | VIFNet | Student
_SMALLEST_HALVED = 2048  # Smaller tensors save nothing, and hold the biases that need precision.


def build_network(part: str, architecture: Architecture) -> Network:
    if part.endswith("finder"):
        return Finder()
    return Student(architecture) if part == "student" else VIFNet(architecture)


def load_network(bundle: Bundle, part: str) -> Network:
    network = build_network(part, bundle.record(part).architecture)
    load_weights(network, bundle.path(part, ".safetensors"))
    return network.eval()


def load_weights(network: Network, path: Path) -> None:
    """Take every tensor that fits, so that a changed architecture keeps what it can."""
    try:
        stored = safetensors.torch.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}). Copy the bundle again.") from None
    own = network.state_dict()
    fitting = {k: v for k, v in stored.items() if k in own and v.shape == own[k].shape}
    network.load_state_dict(fitting, strict=False)


def save_network(network: Network, stem: Path) -> None:
    tensors = {
        name: (value.half() if value.numel() >= _SMALLEST_HALVED else value).contiguous().cpu()
        for name, value in network.state_dict().items()
    }
    stem.with_suffix(".safetensors").write_bytes(safetensors.torch.save(tensors))
    onnx.save(_halved(_traced(copy.deepcopy(network).cpu().eval())), stem.with_suffix(".onnx"))


class _AsTuple(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(*inputs).values())


def _traced(network: Network) -> onnx.ModelProto:
    inputs, file = network.example_inputs(), io.BytesIO()
    any_size = {"image": {1: "height", 2: "width"}, "scores": {1: "n"}, "palms": {1: "n"}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer warns of each shape that it makes constant.
        torch.onnx.export(
            _AsTuple(network).eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(network(**inputs)),
            dynamic_axes=any_size if isinstance(network, Finder) else None,
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def _halved(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store the large tensors as float16. The graph still computes in float32."""
    for tensor in model.graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size >= _SMALLEST_HALVED:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model
