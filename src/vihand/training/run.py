"""From a training config to a new bundle."""

import logging
import shutil
from pathlib import Path

import torch
import torch.distributed as distributed
import yaml

from vihand.errors import InputError, check_choice
from vihand.training.batches import Batches
from vihand.training.config import TrainingConfig
from vihand.training.loop import Training, process_group
from vihand.training.pruning import pruned
from vihand.training.publish import publish
from vihand.training.recorded import RecordedPool
from vihand.vifnet.bundle import Bundle, PartRecord
from vihand.vifnet.modules.published import load_published
from vihand.vifnet.modules.vifnet import VIFNet
from vihand.vifnet.modules.weights import Network, build_network, load_network, load_weights

_PRUNING_STEPS = range(60)

log = logging.getLogger(__name__)


def train(config: TrainingConfig, out: Path, base: Bundle, cache: Path | None = None) -> None:
    """Write `base` to `out`, with one network trained anew. The same call resumes after a kill."""
    if out.exists():
        raise InputError(f"{out} exists already, and is never overwritten. Choose another --out.")
    work = out.with_name(f"{out.name}.training")
    with process_group() as (rank, device):
        torch.manual_seed(config.seed)
        config = _with_inherited_shape(config, base)
        network, before = _starting_network(config, base)
        examples = cache or work / "examples"
        batches = Batches(config, examples, rank, _teacher(config, base))
        if rank == 0:
            _claim(work, config)
            log.info("Training %s on %s.", config.part, device)
        if config.start.prune:
            assert isinstance(network, VIFNet)
            shared = Batches(config, examples)  # Every process must remove the same channels.
            network = pruned(network, map(shared.__getitem__, _PRUNING_STEPS), config.start.prune)
            config = config.model_copy(update={"architecture": network.architecture})
        if distributed.is_initialized():
            distributed.barrier()
        record = Training(network, config, device).run(batches, work / "checkpoint.pt", rank)
        if rank == 0:
            sources = _learned_from(config, batches, base)
            record.trained_on = list(dict.fromkeys(before.trained_on + sources))
            if not config.steps:
                record = before.model_copy(update={"architecture": config.architecture})
            publish(network, record, config, base, work / "bundle")
            (work / "bundle").rename(out)
            shutil.rmtree(work)
            log.info("Wrote %s. Use it with --model, or model:= in a launch.", out)


def _with_inherited_shape(config: TrainingConfig, base: Bundle) -> TrainingConfig:
    """Weights that were pruned, or taught brightened crops, go on so unless the file says not."""
    if not config.start.part:
        return config
    check_choice("part to start from", config.start.part, base.parts)
    theirs, own = base.record(config.start.part).architecture, config.architecture
    if config.start.file and theirs.hidden_channels:
        raise InputError(
            f"{config.start.part} is pruned, so published weights cannot be blended into it. "
            "Remove start.file, or start from it alone."
        )
    if own.hidden_channels and own.hidden_channels != theirs.hidden_channels:
        raise InputError(
            f"architecture.hidden_channels are not those of {config.start.part}. Remove them."
        )
    names = {"hidden_channels", "brighten"} - own.model_fields_set
    inherited = theirs.model_dump(include=names) if theirs.backbone == own.backbone else {}
    return config.model_copy(update={"architecture": own.model_copy(update=inherited)})


def _starting_network(config: TrainingConfig, base: Bundle) -> tuple[Network, PartRecord]:
    """The network, and the record of its weights so far."""
    network, start = build_network(config.part, config.architecture), config.start
    record, published = PartRecord(), {}
    if start.file:
        load_published(network, start.file)
        record.trained_on = [_describe("published weights", start.file)]
        published = {name: value.clone() for name, value in network.state_dict().items()}
    if start.part:
        load_weights(network, base.path(start.part, ".safetensors"))
        record = base.record(start.part)
        for name, value in network.state_dict().items():
            if name.startswith("backbone.") and name in published and value.is_floating_point():
                value.lerp_(published[name], start.file_share)
    return network, record


def _teacher(config: TrainingConfig, base: Bundle) -> VIFNet | None:
    if "distillation" not in config.loss:
        return None
    teacher = load_network(base, f"{config.expert}_vifnet")
    assert isinstance(teacher, VIFNet)
    for name in ("crop_px", "window", "width"):
        if getattr(config.architecture, name) != (needed := getattr(teacher.architecture, name)):
            raise InputError(f"To learn from this teacher, set architecture.{name} to {needed}.")
    return teacher


def _claim(work: Path, config: TrainingConfig) -> None:
    """A checkpoint is good only for the config that made it."""
    work.mkdir(parents=True, exist_ok=True)
    path, text = work / "config.yaml", yaml.safe_dump(config.model_dump(mode="json"))
    if (work / "checkpoint.pt").exists() and path.read_text() != text:
        raise InputError(
            f"{work} holds a run with other settings. To resume it, train with {path}. "
            "To start afresh, delete that folder or choose another --out."
        )
    path.write_text(text)


def _learned_from(config: TrainingConfig, batches: Batches, base: Bundle) -> list[str]:
    """A student also learns from whatever its teacher did."""
    sources = []
    for source, pool in zip(config.sources, batches.pools):
        if isinstance(pool, RecordedPool):
            sources += pool.trained_on
        else:
            sources.append(_describe(source.kind, source.path))
    if "distillation" in config.loss:
        sources += base.record(f"{config.expert}_vifnet").trained_on
    return sources


def _describe(kind: str, path: Path | None) -> str:
    return f"{kind}: {path.parent.name}/{path.name}" if path else f"{kind}: simulated"
