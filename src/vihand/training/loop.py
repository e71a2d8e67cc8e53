"""The training loop, for all three networks, on one process or under torchrun."""

import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
import torch.distributed as distributed
from torch import nn
from torch.utils.data import DataLoader, Dataset

from vihand.errors import InputError, VihandError
from vihand.hand.skeleton import ANGLE_COUNT
from vihand.process import keep_freed_memory
from vihand.training.config import TrainingConfig
from vihand.training.optimiser import Optimiser
from vihand.vifnet.bundle import PartRecord
from vihand.vifnet.losses import TERMS, Batch, Term
from vihand.vifnet.modules.finder import Finder
from vihand.vifnet.modules.hand_head import HandLayer, rotation_from_columns
from vihand.vifnet.modules.weights import Network

CHECKPOINT_PERIOD_S = 20.0
_PRETRAINED = ("backbone.", "landmark_head.regression.", "landmark_head.verdicts.")
_MEMORY_STEPS = 100  # Of the running means

log = logging.getLogger(__name__)


@contextmanager
def process_group() -> Iterator[tuple[int, torch.device]]:
    """This process's rank and device."""
    cuda = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if cuda else "cpu")
    if not distributed.is_torchelastic_launched():
        yield 0, device
        return
    distributed.init_process_group("nccl" if cuda else "gloo")
    try:
        yield distributed.get_rank(), device
    finally:
        distributed.destroy_process_group()


def predict(network: Network, hand: HandLayer, batch: Batch) -> Batch:
    out = network(*(batch[name] for name in ("image", "imu") if name in batch))
    if "angles" in out:
        out["joints_m"] = hand(out["angles"], out["betas"], rotation_from_columns(out["R"]))
    return out


class Training:
    def __init__(
        self,
        network: Network,
        config: TrainingConfig,
        device: torch.device,
        more_terms: Mapping[Term, float] | None = None,
    ) -> None:
        """`more_terms` join those that the config names, each with its weight."""
        torch.set_flush_denormal(True)  # Dead channels otherwise slow a CPU severalfold.
        keep_freed_memory(10**9)
        self._config, self._device, self._hand = config, device, HandLayer().to(device)
        self._network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimiser = Optimiser(network, _rates(network, config))
        self._terms = {TERMS[config.network][name]: weight for name, weight in config.loss.items()}
        self._terms.update(more_terms or {})
        self._step = 0
        self._losses: dict[str, float] = {}
        self._angle_covariance_rad2 = torch.zeros(ANGLE_COUNT, ANGLE_COUNT)

    def run(self, batches: Dataset[Batch], checkpoint: Path, rank: int) -> PartRecord:
        """Carries on from `checkpoint` where there is one."""
        config = self._config
        if checkpoint.exists():
            self._restore(checkpoint)
            log.info("Resuming at step %d.", self._step)
        steps = range(self._step, config.steps)
        started_s = saved_s = time.monotonic()
        for batch in DataLoader(batches, None, sampler=steps, num_workers=config.workers):
            self.learn(batch, self._step / config.steps)
            due = time.monotonic() - saved_s > CHECKPOINT_PERIOD_S
            if rank == 0 and (due or self._step in (steps.start + 1, config.steps)):
                self._save(checkpoint)
                saved_s = time.monotonic()
                self._report((saved_s - started_s) / (self._step - steps.start))
        return self.record()

    def record(self) -> PartRecord:
        config = self._config
        return PartRecord(
            architecture=config.architecture,
            angle_covariance_rad2=np.round(self._angle_covariance_rad2.tolist(), 6).tolist(),
            examples_seen=self._step * config.batch_size * _world_size(),
            final_losses={name: round(value, 5) for name, value in self._losses.items()},
        )

    def learn(self, batch: Batch, progress: float) -> None:
        """One step. The rates fall as `progress` goes from 0 to 1."""
        batch = {name: values.to(self._device) for name, values in batch.items()}
        out = predict(self._network.train(), self._hand, batch)
        terms = {term.__name__: term(out, batch) for term in self._terms}
        total = torch.stack([w * x for w, x in zip(self._terms.values(), terms.values())]).sum()
        if not total.isfinite():
            raise VihandError(f"The loss is {total} at step {self._step}. Lower the rates.")
        total.backward()
        if distributed.is_initialized():
            for parameter in self._optimiser.parameters:
                if parameter.grad is not None:
                    parameter.grad = parameter.grad / _world_size()
                    distributed.all_reduce(parameter.grad)
        self._optimiser.step(self._step, progress)
        self._step += 1
        self._keep_score(terms, out, batch)

    @torch.no_grad()
    def _keep_score(self, terms: Batch, out: Batch, batch: Batch) -> None:
        share = 1 / min(self._step, _MEMORY_STEPS)
        for name, term in terms.items():
            self._losses[name] = (1 - share) * self._losses.get(name, 0) + share * term.item()
        if "angles" in out:
            errors = (out["angles"] - batch["angles"]).cpu()
            if len(errors := errors[errors.isfinite().all(1)]):
                self._angle_covariance_rad2.lerp_(errors.T @ errors / len(errors), share)

    def _report(self, step_s: float) -> None:
        left_min = step_s * (self._config.steps - self._step) / 60
        losses = "  ".join(f"{name} {value:.4f}" for name, value in self._losses.items())
        log.info("Step %d/%d, %.1f min left:  %s", self._step, self._config.steps, left_min, losses)

    def _save(self, path: Path) -> None:
        state = (self._network.state_dict(), self._optimiser.moments)
        partial = path.with_suffix(".partial")
        torch.save((*state, self._step, self._losses, self._angle_covariance_rad2), partial)
        partial.replace(path)

    def _restore(self, path: Path) -> None:
        weights, moments, *progress = torch.load(path, "cpu", weights_only=True)
        self._step, self._losses, self._angle_covariance_rad2 = progress
        self._network.load_state_dict(weights)
        self._optimiser.moments = [(a.to(self._device), b.to(self._device)) for a, b in moments]


def _world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def _rates(network: Network, config: TrainingConfig) -> dict[str, float]:
    """Freeze what must not move, and give the rest their rates."""
    started = bool(config.start.part or config.start.file)
    for prefix in config.frozen:
        named = [p for name, p in network.named_parameters() if name.startswith(prefix)]
        if not named:
            choices = ", ".join(name for name, _ in network.named_children())
            raise InputError(f"No parameter starts with {prefix!r} to be frozen. Try: {choices}.")
        for parameter in named:
            parameter.requires_grad_(False)
    for module in network.modules():
        # Their gradient takes longer on a CPU than all the others together.
        wide = isinstance(module, nn.Conv2d) and module.groups > 1 and module.kernel_size[0] == 5
        if wide and started:
            module.requires_grad_(False)
    pretrained = ("",) if isinstance(network, Finder) else _PRETRAINED
    return {
        name: config.pretrained_rate
        if started and name.startswith(pretrained)
        else config.fresh_rate
        for name, parameter in network.named_parameters()
        if parameter.requires_grad
    }
