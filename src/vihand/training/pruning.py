"""Removes the hidden channels of VIFNet's backbone that cost most time for what they add.

It is the optimal brain surgeon's rule, a block at a time: whatever read a removed channel is
refitted by least squares to the channels that stay, so little or no training has to follow.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from vihand.errors import InputError
from vihand.vifnet.losses import Batch
from vihand.vifnet.modules.backbones import InvertedResidual, LandmarkLite
from vihand.vifnet.modules.vifnet import VIFNet

_GROUP = 8  # Channels that one vector instruction holds
_POSITIONS = 6400  # Of each batch's maps, for the second moments
_VERDICT_WEIGHT = 0.02  # Of a logit, against a landmark's coordinate


class _Block(NamedTuple):
    readers: list[str]  # The 1×1 convolutions that take its hidden map
    weights: Tensor  # Theirs, stacked, with the biases as a last column
    moments: Tensor  # Of the hidden channels and a constant 1
    order: list[int]  # In which to remove them
    harms: np.ndarray  # Of each removal, for each unit of work that it saves
    work: int  # For one channel


def pruned(network: VIFNet, batches: Iterable[Batch], share: float) -> VIFNet:
    """A copy whose blocks do about `share` less work."""
    if not isinstance(network.backbone, LandmarkLite):
        raise InputError("Only the landmark_lite backbone can be pruned. Remove start.prune.")
    blocks = _measured(network, batches)
    harms = np.concatenate([block.harms for block in blocks])
    works = np.concatenate([np.full(len(block.harms), block.work) for block in blocks])
    saved = np.cumsum(works[harms.argsort()]) / sum(x.work * (len(x.moments) - 1) for x in blocks)
    limit = np.interp(share, saved, np.sort(harms))

    state, counts = network.state_dict(), []
    for k, block in enumerate(blocks):
        removed = block.order[: _GROUP * round((block.harms < limit).sum() / _GROUP)]
        kept = [channel for channel in range(len(block.moments)) if channel not in removed]
        counts.append(len(kept) - 1)
        for name in ("expand.weight", "expand.bias", "spatial.weight", "spatial.bias"):
            state[f"backbone.blocks.{k}.{name}"] = state[f"backbone.blocks.{k}.{name}"][kept[:-1]]
        moments = block.moments[kept]
        refitted = torch.linalg.solve(moments[:, kept], moments @ block.weights.T).T
        sizes = [len(state[f"{name}.bias"]) for name in block.readers]
        for name, rows in zip(block.readers, refitted.split(sizes)):
            state[f"{name}.weight"], state[f"{name}.bias"] = rows[:, :-1, None, None], rows[:, -1]
    result = VIFNet(network.architecture.model_copy(update={"hidden_channels": tuple(counts)}))
    result.load_state_dict(state)
    return result


def _measured(network: VIFNet, batches: Iterable[Batch]) -> list[_Block]:
    """Gathers what each reader takes in, and how much the landmarks depend on what it gives."""
    readers = [[f"backbone.blocks.{k}.project"] for k in range(len(LandmarkLite.BLOCKS))]
    for k, name in zip(LandmarkLite.TAPS, ("from_fine", "from_middle")):
        readers[k].append(f"landmark_head.{name}")
    layers = {name: network.get_submodule(name) for names in readers for name in names}
    seen: dict[nn.Module, tuple[Tensor, Tensor]] = {}
    hooks = [
        layer.register_forward_hook(lambda own, given, made: seen.update({own: (given[0], made)}))
        for layer in layers.values()
    ]
    moments, needs = (defaultdict[str, Tensor](lambda: torch.zeros(())) for _ in range(2))
    for batch in batches:
        out, hands = network.eval()(batch["image"], batch["imu"]), batch["verdicts"][:, 0] == 1
        results = torch.cat(
            [out["landmarks"][hands].ravel(), _VERDICT_WEIGHT * out["verdicts"].ravel()]
        )
        made = [seen[layer][1] for layer in layers.values()]
        slopes = torch.autograd.grad(results, made, torch.randn_like(results))
        for (name, layer), slope in zip(layers.items(), slopes):
            rows = _rows(seen[layer][0].detach())
            rows = nn.functional.pad(rows[torch.randperm(len(rows))[:_POSITIONS]], (0, 1), value=1)
            moments[name] = moments[name] + (rows.T @ rows).double() / len(rows)
            needs[name] = needs[name] + (_rows(slope).T @ _rows(slope)).double()
    for hook in hooks:
        hook.remove()

    blocks, state = [], network.state_dict()
    for names in readers:
        weights = torch.cat(
            [
                torch.cat([state[f"{x}.weight"].flatten(1), state[f"{x}.bias"][:, None]], 1)
                for x in names
            ]
        ).double()
        own = moments[names[0]]
        own = own + 1e-4 * own.diag().mean() * torch.eye(len(own))
        order, harms = _removals(weights, own, torch.block_diag(*(needs[x] for x in names)))
        block = network.get_submodule(names[0].removesuffix(".project"))
        assert isinstance(block, InvertedResidual)
        work = seen[block.project][0][0, 0].numel() * (_work(block) + len(weights))
        blocks.append(_Block(names, weights, own, order, harms / work, work))
    return blocks


def _rows(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def _work(block: InvertedResidual) -> int:
    """To make one hidden value, in multiplications. Depthwise ones and memory traffic cost more."""
    stride, kernel = block.spatial.stride[0], block.spatial.kernel_size[0]
    return stride**2 * (block.expand.in_channels + 6) + 3 * kernel**2


def _removals(weights: Tensor, moments: Tensor, needs: Tensor) -> tuple[list[int], np.ndarray]:
    """Greedily, the channel that the others can best stand in for."""
    inverse, order, harms = moments.inverse(), list[int](), []
    for _ in range(len(moments) - 1 - 2 * _GROUP):
        costs = (needs @ weights * weights).sum(0) / inverse.diag()
        costs[[*order, -1]] = torch.inf
        order.append(channel := int(costs.argmin()))
        harms.append(float(costs[channel]))
        column = inverse[:, channel] / inverse[channel, channel]
        weights = weights - weights[:, channel, None] * column
        inverse = inverse - torch.outer(column, inverse[channel])
    return order, np.array(harms)
