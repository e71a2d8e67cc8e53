"""Muon for matrices and Adam for the rest, with each channel's step relative to its weights.

The published networks have batch norm folded in, so their channels differ a hundredfold in scale.
torch's own Muon takes no convolutions, and works in bfloat16, which crawls on most processors.
"""

import torch
from torch import Tensor, nn

_WARM_UP_STEPS = 60
_DECAY_SHARE = 0.7
_FRESH_SCALE = 0.08  # For parameters that have no size to go by yet
_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99
_NO_GRADIENT = 1e-12  # Any smaller, and squares underflow, so that a norm of zero divides.
_MUON_RMS = 0.4  # About that of Adam's steps, so that one rate serves both


class Optimiser:
    def __init__(self, network: nn.Module, rates: dict[str, float]) -> None:
        """`rates` names the parameters to train."""
        named = dict(network.named_parameters())
        self.parameters = [named[name] for name in rates]
        self._steps = [rate * _scale(name, named) for name, rate in rates.items()]
        self.moments = [(torch.zeros_like(p), torch.zeros_like(p)) for p in self.parameters]

    @torch.no_grad()
    def step(self, number: int, progress: float) -> None:
        """`progress` runs from 0 to 1."""
        nn.utils.clip_grad_norm_(self.parameters, 1.0)
        warmth = min((number + 1) / _WARM_UP_STEPS, 1, (1 - progress) / _DECAY_SHARE + 0.01)
        unbias = (1 - _SQUARES_MOMENTUM ** (number + 1)) ** 0.5 / (1 - _MOMENTUM ** (number + 1))
        for parameter, step, (mean, squares) in zip(self.parameters, self._steps, self.moments):
            if (gradient := parameter.grad) is None:
                continue
            mean.lerp_(gradient, 1 - _MOMENTUM)
            if parameter.ndim > 1 and min(parameter.shape[:2]) >= 16:
                direction = _orthogonalised(gradient.lerp(mean, _MOMENTUM) * step)
                parameter.addcmul_(direction, step, value=-warmth * _MUON_RMS)
            else:
                squares.lerp_(gradient.square(), 1 - _SQUARES_MOMENTUM)
                parameter.addcdiv_(mean * step, squares.sqrt() + 1e-12, value=-warmth * unbias)
            parameter.grad = None


def _orthogonalised(gradient: Tensor) -> Tensor:
    """By Newton-Schulz steps, with entries of about unit size."""
    x = gradient.flatten(1)
    tall = len(x) > x.shape[1]
    x = (x.T if tall else x) / (x.norm() + _NO_GRADIENT)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    x = x * (x.numel() ** 0.5 / (x.norm() + _NO_GRADIENT))
    return (x.T if tall else x).reshape(gradient.shape)


def _scale(name: str, named: dict[str, nn.Parameter]) -> Tensor:
    weight = named.get(name.rpartition(".")[0] + ".weight")
    if weight is None or weight.ndim < 2:
        return named[name].new_tensor(_FRESH_SCALE)
    rms = weight.detach().flatten(1).square().mean(1).sqrt()
    rms = torch.where(rms > 0, rms, 0.3 * weight[0].numel() ** -0.5)
    if name.endswith("bias"):
        return (5 * rms).clamp(max=0.5) if weight.ndim == 2 else (20 * rms).clamp(max=0.5)
    return rms.view(-1, *[1] * (weight.ndim - 1))
