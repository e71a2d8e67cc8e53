"""One of a bundle's networks while it is fine-tuned, against the clock."""

from collections.abc import Callable, Mapping
from pathlib import Path

import torch

from vihand.adaptation.lessons import BATCH_SIZE, FINDER_BATCH_SIZE
from vihand.training.config import Source, Start, TrainingConfig
from vihand.training.loop import Training
from vihand.training.publish import publish
from vihand.vifnet.bundle import Bundle
from vihand.vifnet.losses import Batch, Term
from vihand.vifnet.modules.weights import load_network

_VIFNET_LOSS = {
    "joints_3d": 5.0,
    "joints_2d": 1.0,
    "parameters": 0.5,
    "joint_distance": 2.0,
    "landmarks": 10.0,
    "depths": 6.0,
    "slopes": 2.0,
    "heatmaps": 0.1,
    "sigmas": 0.1,
    "mask": 1.0,
    "verdicts": 0.5,
}
_FINDER_LOSS = {"anchor_scores": 1.0, "anchor_palms": 6.0}
# They know real images best, and leaving them alone saves a third of the time.
_EARLY_LAYERS = ("stem.", "backbone.stem.", "backbone.blocks.0.", "backbone.blocks.1.")
# For pretrained and for fresh weights. What the published network knew of skin must stay.
_RATES = {"glove": (0.002, 0.006), "bare": (0.0007, 0.004), "scratch": (0.007, 0.007)}


class Tuning:
    def __init__(self, base: Bundle, part: str, more_terms: Mapping[Term, float] | None = None):
        kind, network = part.split("_")
        self._before, self._network = base.record(part), load_network(base, part)
        architecture, finder = self._before.architecture, network == "finder"
        names = [name for name, _ in self._network.named_parameters()]
        rates = _RATES[kind if architecture.backbone == "landmark_lite" else "scratch"]
        self._config = TrainingConfig(
            network="finder" if finder else "vifnet",
            expert="glove" if kind == "glove" else "bare",
            architecture=architecture,
            start=Start(part=part),
            frozen=tuple(x for x in _EARLY_LAYERS if any(name.startswith(x) for name in names)),
            sources=[Source(kind="gloved" if kind == "glove" else "bare")],
            loss=_FINDER_LOSS if finder else _VIFNET_LOSS,
            steps=0,
            batch_size=FINDER_BATCH_SIZE if finder else BATCH_SIZE,
            pretrained_rate=rates[0],
            fresh_rate=rates[1],
        )
        self._training = Training(self._network, self._config, device(), more_terms)

    @property
    def steps(self) -> int:
        return self._config.steps

    def learn(
        self, batches: Callable[[], Batch], progress: Callable[[], float], until: float
    ) -> None:
        while (now := progress()) < until:
            self._training.learn(batches(), now)
            self._config.steps += 1

    def write(self, base: Bundle, folder: Path, learned_from: list[str]) -> Bundle:
        """The errors of its angles are taken to be as before: pseudo-labels would flatter them."""
        record = self._training.record()
        record.angle_covariance_rad2 = self._before.angle_covariance_rad2
        record.trained_on = list(dict.fromkeys(self._before.trained_on + learned_from))
        publish(self._network, record, self._config, base, folder)
        return Bundle(folder)


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
