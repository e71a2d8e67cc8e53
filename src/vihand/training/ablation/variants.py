"""The networks that are compared. All see images through one frozen backbone and landmark head."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from vihand.samples import SITES
from vihand.vifnet.architecture import Architecture
from vihand.vifnet.modules.vifnet import Student, VIFNet

FULL = "vifnet"
_PARAMETER_LOSS = {"joints_3d": 5.0, "joints_2d": 1.0, "parameters": 0.5}
_SENSOR_SETS = (SITES, ("palm", "thumb", "middle"), ("palm", "middle"))


class Variant(NamedTuple):
    name: str
    title: str
    network: str  # "vifnet" or "student"
    loss: dict[str, float]
    changes: dict[str, object]  # To the architecture
    sites: tuple[str, ...] = SITES
    paper_mm: float | None = None  # MPJPE on VIHand, as its authors report it

    def architecture(self, shipped: Architecture) -> Architecture:
        return shipped.model_copy(update=self.changes)

    def build(self, shipped: Architecture) -> "OnEncoded | Student":
        return (Student if self.network == "student" else OnEncoded)(self.architecture(shipped))


def _vifnet(name: str, title: str, paper_mm: float, **changes: object) -> Variant:
    loss = _PARAMETER_LOSS | {"heatmap_agreement": 0.1}
    return Variant(name, title, "vifnet", loss, changes, paper_mm=paper_mm)


def _student(sites: tuple[str, ...], taught: bool) -> Variant:
    name = f"student_{len(sites)}_{'distilled' if taught else 'alone'}"
    title = f"{len(sites)} sensors, {'with' if taught else 'no'} distillation"
    loss = _PARAMETER_LOSS | ({"distillation": 5.0} if taught else {})
    return Variant(name, title, "student", loss, {}, sites)


VARIANTS = (  # The full network comes first, as it teaches the students.
    _vifnet(FULL, "Full network", 7.86),
    _vifnet("no_groups", "No group module", 8.43, group_module=False),
    _vifnet("no_encoder", "No transformer encoder", 7.95, encoder_layers=0),
    _vifnet("no_attention", "No cross-attention", 8.19, cross_attention=False),
    *(_student(sites, taught) for sites in _SENSOR_SETS for taught in (True, False)),
)


@torch.no_grad()
def encode(shipped: VIFNet, images: np.ndarray) -> np.ndarray:
    """All that the rest of VIFNet takes from crops: a row of landmarks, then the coarsest map."""
    maps = shipped.maps(torch.from_numpy(images))
    landmarks = shipped.landmark_head(*maps)["landmarks"]
    return torch.cat([landmarks.flatten(1), maps[-1].flatten(1)], 1).half().numpy()


class OnEncoded(VIFNet):
    """VIFNet from the spatial attention on. In place of an image it takes what `encode` gives."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        del self.backbone
        self.landmark_head = _GivenLandmarks()  # type: ignore[assignment]

    def forward(self, image: Tensor, imu: Tensor) -> dict[str, Tensor]:
        landmarks, coarse = image.float().tensor_split([21 * 3], 1)
        return self.from_maps((landmarks, coarse.unflatten(1, (-1, len(self.positions)))), imu)


class _GivenLandmarks(nn.Module):
    def forward(self, landmarks: Tensor, coarse: Tensor) -> dict[str, Tensor]:
        return {"landmarks": landmarks}
