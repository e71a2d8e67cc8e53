"""The terms of SemiHand's loss that need neither a label nor the circles."""

import torch
import torch.nn.functional as F
from torch import Tensor

from vihand.adaptation.registration import registered
from vihand.vifnet.losses import Batch

_DEPTH_WEIGHT = 0.6  # As in the supervised terms
_MASK_WEIGHT = 0.1


def view_consistency(out: Batch, labels: Batch) -> Tensor:
    """Eq. 10. A row with `from_previous` shows what the row before it does, through that map."""
    twins = torch.nonzero(labels["from_previous"][:, 0, 0].isfinite())[:, 0]
    if not len(twins):
        return 0 * out["landmarks"].sum()
    A, b = labels["from_previous"][twins].split(2, dim=2)
    first, masks = out["landmarks"][twins - 1], out["mask_logits"].sigmoid()[:, None]
    uv = first[..., :2] @ A.mT + b.mT
    expected = torch.cat([uv, first[..., 2:] * A.det().sqrt()[:, None, None]], -1)
    grid = F.affine_grid(labels["from_previous"][twins], list(masks[twins].shape), False)
    moved_back = F.grid_sample(masks[twins], grid, padding_mode="border", align_corners=False)
    mask_cost = F.l1_loss(moved_back, masks[twins - 1])
    return _pose_distance(out["landmarks"][twins], expected).mean() + _MASK_WEIGHT * mask_cost


def registration(out: Batch, labels: Batch) -> Tensor:
    """The second term of Eq. 6, for the real hands whose pseudo-label is not trusted."""
    unlabelled = (labels["verdicts"][:, 0] == 1) & labels["landmarks"][:, 0, 0].isnan()
    poses = out["landmarks"]
    corrected = torch.from_numpy(registered(poses.detach().cpu().numpy())).to(poses)
    return (unlabelled * _pose_distance(poses, corrected)).mean()


def _pose_distance(a: Tensor, b: Tensor) -> Tensor:
    """Eq. 2 for each row, with distances in place of their squares, which outliers would rule."""
    difference = a - b
    depth = difference[..., 2] - difference[..., 2].mean(1, keepdim=True)
    across = (difference[..., :2].square().sum(-1) + 1e-5).sqrt()
    return (across + _DEPTH_WEIGHT * depth.abs()).mean(1)
