"""Trains the depth network: from nothing on renders, and then further on a data set's own views."""

import os
import tempfile
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from vihand.annotation.depth.examples import Example, batch_of
from vihand.annotation.depth.network import DepthNet
from vihand.annotation.depth.runtime import HALF_M
from vihand.annotation.depth.synthetic import synthetic_examples
from vihand.dataset.files import save_json
from vihand.dataset.provenance import DEPTH_RECORD_FILE, DEPTH_STEM, DepthRecord
from vihand.training.optimiser import Optimiser
from vihand.vifnet.modules.weights import load_weights, save_network

BATCH = 96
_RENDERS_PER_STEP, _MOST_RENDERS = 10, 60_000
_WARM_UP_RATE, _FURTHER_RATE = 0.03, 0.005
_SIDE_LOSS_WEIGHT = 0.03

Progress = Callable[[int, int], None]


def train(
    out: Path,
    steps: int,
    start: Path | None = None,
    own: Sequence[Example] = (),
    trained_on: Sequence[str] = (),
    progress: Progress = lambda done, total: None,
) -> float:
    """Half of each batch is `own`, if given; renders keep the rest from being forgotten.

    Returns the mean miss on the last batches, in metres.
    """
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0 if start is None else 1), DepthNet()
    if start is not None:
        load_weights(network, start / f"{DEPTH_STEM}.safetensors")  # type: ignore[arg-type]
    count = min(BATCH + steps * _RENDERS_PER_STEP, _MOST_RENDERS)
    renders = list(islice(synthetic_examples(rng), count))
    rate = _WARM_UP_RATE if start is None else _FURTHER_RATE
    optimiser = Optimiser(network, {name: rate for name, _ in network.named_parameters()})
    misses = []
    for step in range(steps):
        pools = [renders, own or renders]
        chosen = [pool[i] for pool in pools for i in rng.integers(len(pool), size=BATCH // 2)]
        crops, targets, hands = map(torch.from_numpy, batch_of(rng, chosen))
        output = network(crops)
        miss = (output["landmarks"] - targets)[hands].norm(dim=-1)
        log_sigmas = output["log_sigmas"][hands]
        doubt = (miss.detach() * (-log_sigmas).exp() + log_sigmas).mean()
        verdict = F.binary_cross_entropy_with_logits(output["hand"][:, 0], hands.float())
        (miss.mean() + _SIDE_LOSS_WEIGHT * (doubt + 2 * verdict)).backward()
        optimiser.step(step, step / steps)
        misses.append(miss.mean().item())
        progress(step + 1, steps)
    save_json(out / DEPTH_RECORD_FILE, DepthRecord(trained_on=list(trained_on)))
    with tempfile.TemporaryDirectory(dir=out) as draft:  # A kill leaves the old network whole.
        save_network(network, Path(draft, DEPTH_STEM))  # type: ignore[arg-type]
        for file in Path(draft).iterdir():
            os.replace(file, out / file.name)
    return HALF_M * float(np.mean(misses[-20:]))
