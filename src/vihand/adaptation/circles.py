"""SemiHand's circle hand model, and the consistency that it asks of a pose and a mask."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vihand.hand.skeleton import PARENTS
from vihand.vifnet.losses import Batch

_CELLS = 20  # Along each side of a mask
_WIDTH, _LAYERS = 128, 5
_TYPICAL_RADIUS = 0.09  # In half-widths of the crop
_STEPS, _BATCH_SIZE = 150, 24


def _centre_weights() -> np.ndarray:
    """(55, 21): each finger bone's start and thirds, and the thirds of the palm's five bones."""
    joint = np.eye(21)
    return np.array(
        [
            (1 - share) * joint[parent] + share * joint[child]
            for child, parent in enumerate(PARENTS[1:], 1)
            for share in ((0, 1 / 3, 2 / 3) if parent else (1 / 3, 2 / 3))
        ]
    )


class Circles(nn.Module):
    """An MLP gives the radii from the 2.5D pose."""

    def __init__(self) -> None:
        super().__init__()
        self.centres = nn.Buffer(torch.tensor(_centre_weights()).float())
        across = (torch.arange(_CELLS) + 0.5) * 2 / _CELLS - 1
        self.grid = nn.Buffer(torch.cartesian_prod(across, across).flip(1))
        self.radii = nn.Sequential()
        for inputs in (21 * 3, *[_WIDTH] * (_LAYERS - 2)):
            self.radii.extend([nn.Linear(inputs, _WIDTH), nn.BatchNorm1d(_WIDTH), nn.LeakyReLU()])
        self.radii.append(nn.Linear(_WIDTH, len(self.centres)))

    def forward(self, landmarks: Tensor) -> Tensor:
        """How far each cell (B, cells²) lies outside the nearest circle. Inside, it is negative."""
        pose = (landmarks - landmarks.mean(1, keepdim=True)).detach()
        radii = _TYPICAL_RADIUS * (0.3 * self.radii(pose.flatten(1))).exp()
        distances = torch.cdist(self.centres @ landmarks[..., :2], self.grid[None])
        return (distances - radii[..., None]).amin(1)

    def learn(self, landmarks: Tensor, masks: Tensor, out_of_time: Callable[[], bool]) -> None:
        """From synthetic hands, once. After that the radii are frozen."""
        optimiser, masks = torch.optim.Adam(self.parameters(), 0.005), _cells(masks)
        for _ in range(_STEPS):
            rows = torch.randint(len(masks), (_BATCH_SIZE,))
            optimiser.zero_grad()
            F.l1_loss(rendered(self(landmarks[rows])), masks[rows]).backward()
            optimiser.step()
            if out_of_time():
                break
        self.eval().requires_grad_(False)

    def cross_modal_consistency(self, out: Batch, labels: Batch) -> Tensor:
        """Eq. 11 to 14: model to data, and data to model. The mask only teaches."""
        hands = labels["verdicts"][:, 0] == 1
        outside = self(out["landmarks"][hands])
        mask = _cells(out["mask_logits"][hands].detach().sigmoid())
        model_to_data = (rendered(outside) - mask).abs()
        data_to_model = torch.where(mask > 0.5, outside, -outside).relu()
        return (model_to_data + data_to_model).sum() / max(mask.numel(), 1)


def rendered(outside: Tensor) -> Tensor:
    """The circles' mask, with an edge that is about one cell wide."""
    return torch.sigmoid(-2 * _CELLS * outside)


def _cells(masks: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(masks[:, None], _CELLS).flatten(1)
