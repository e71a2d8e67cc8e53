"""The terms of the loss. Labels that an example lacks are NaN, and count for nothing.

Predictions and labels are dictionaries of batches; `training.examples` describes the labels.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from vihand.hand.skeleton import PARENTS
from vihand.vifnet.modules.hand_head import UNIT_M

Batch = dict[str, Tensor]
Term = Callable[[Batch, Batch], Tensor]
INFO_NCE_TEMPERATURE = 0.1
_HEAT_SIGMA_CELLS = 0.8
_FOCUS = 2.0


def _known_mean(cost: Callable[[Tensor, Tensor], Tensor], value: Tensor, label: Tensor) -> Tensor:
    """The mean cost over the examples whose label is whole."""
    known = ~label.flatten(1).isnan().any(1)
    return cost(value[known], label[known]).mean() if known.any() else 0 * value.sum()


def _squared(value: Tensor, label: Tensor) -> Tensor:
    return (value - label).square()


def _absolute(value: Tensor, label: Tensor) -> Tensor:
    return (value - label).abs()


def _distance(value: Tensor, label: Tensor) -> Tensor:
    return ((value - label).square().sum(-1) + 1e-5).sqrt()


def joints_3d(out: Batch, labels: Batch) -> Tensor:
    return _known_mean(_squared, out["joints_m"] / UNIT_M, labels["joints_m"] / UNIT_M)


def joints_2d(out: Batch, labels: Batch) -> Tensor:
    """The head's hand, projected by its weak-perspective camera (s, t)."""
    projected = out["s"][:, None] * out["joints_m"][..., :2] / UNIT_M + out["t"][:, None, :2]
    posed = labels["landmarks"][..., :2] + 0 * labels["angles"][:, :1, None]
    return _known_mean(_absolute, projected, posed)


def parameters(out: Batch, labels: Batch) -> Tensor:
    names = ("angles", "R", "t", "s", "betas")
    sizes = [out[name].shape[1] for name in names]
    costs = [_known_mean(_squared, out[name], labels[name]) for name in names]
    return torch.stack([size * cost for size, cost in zip(sizes, costs)]).sum() / sum(sizes)


def heatmap_agreement(out: Batch, labels: Batch) -> Tensor:
    present = labels["imu"].flatten(2).any(2, keepdim=True)
    return (present * (out["image_heat"] - out["imu_heat"]).square()).mean()


def distillation(out: Batch, labels: Batch) -> Tensor:
    """InfoNCE: each student feature must pick its own teacher feature out of the batch."""

    def info_nce(student: Tensor, teacher: Tensor) -> Tensor:
        likeness = F.normalize(student.flatten(1)) @ F.normalize(teacher.flatten(1)).T
        own = torch.arange(len(student), device=student.device)
        return F.cross_entropy(likeness / INFO_NCE_TEMPERATURE, own)

    return _known_mean(info_nce, out["features"], labels["features"])


def joint_distance(out: Batch, labels: Batch) -> Tensor:
    return _known_mean(_distance, out["joints_m"] / UNIT_M, labels["joints_m"] / UNIT_M)


def landmarks(out: Batch, labels: Batch) -> Tensor:
    truth = labels["landmarks"][..., :2]
    fine = _known_mean(_distance, out["landmarks"][..., :2], truth)
    return fine + 0.3 * _known_mean(_distance, out["rough_landmarks"][..., :2], truth)


def depths(out: Batch, labels: Batch) -> Tensor:
    depth = out["landmarks"][..., 2]
    return _known_mean(_absolute, depth - depth.mean(1, True), labels["landmarks"][..., 2])


def slopes(out: Batch, labels: Batch) -> Tensor:
    """Each bone's slope towards the camera, which is what the solver takes from the depths."""

    def slope(points: Tensor) -> Tensor:
        return F.normalize(points[:, 1:] - points[:, PARENTS[1:]], dim=-1, eps=0.05)[..., 2]

    return _known_mean(
        lambda a, b: (slope(a) - slope(b)).abs(), out["landmarks"], labels["landmarks"]
    )


def heatmaps(out: Batch, labels: Batch) -> Tensor:
    def cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
        cells = round(logits.shape[-1] ** 0.5)
        apart = (truth[..., None] + 1) * cells / 2 - 0.5 - torch.arange(cells, device=truth.device)
        across, down = (-apart.square() / (2 * _HEAT_SIGMA_CELLS**2)).softmax(-1).unbind(2)
        target = (down[..., None] * across[..., None, :]).flatten(2)
        return -(target * logits.log_softmax(-1)).sum(-1)

    return _known_mean(cross_entropy, out["heat_logits"], labels["landmarks"][..., :2])


def sigmas(out: Batch, labels: Batch) -> Tensor:
    """Laplace likelihood, so that each sigma becomes its landmark's expected miss."""
    miss = (out["landmarks"].detach() - labels["landmarks"])[..., :2].norm(dim=-1)
    return _known_mean(lambda log, miss: log + miss * (-log).exp(), out["log_sigmas"], miss)


def mask(out: Batch, labels: Batch) -> Tensor:
    return _known_mean(F.binary_cross_entropy_with_logits, out["mask_logits"], labels["mask"])


def verdicts(out: Batch, labels: Batch) -> Tensor:
    pairs = zip(out["verdicts"].split(1, 1), labels["verdicts"].split(1, 1))
    return torch.stack([_known_mean(F.binary_cross_entropy_with_logits, *p) for p in pairs]).sum()


def anchor_scores(out: Batch, labels: Batch) -> Tensor:
    """Focal loss, per anchor that holds a palm."""
    known = ~labels["scores"].isnan()
    logits, truth = out["scores"][known], labels["scores"][known]
    cost = F.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    return (cost * (logits.sigmoid() - truth).abs() ** _FOCUS).sum() / truth.sum().clamp(min=1)


def anchor_palms(out: Batch, labels: Batch) -> Tensor:
    palms, truth = out["palms"].flatten(0, 1), labels["palms"].flatten(0, 1)
    return _known_mean(lambda a, b: (a - b).abs() / b[:, 2:3], palms, truth)


_PARAMETER_TERMS = (joints_3d, joints_2d, parameters, joint_distance)
_IMAGE_TERMS = (heatmap_agreement, landmarks, depths, slopes, heatmaps, sigmas, mask, verdicts)
TERMS: dict[str, dict[str, Term]] = {
    network: {term.__name__: term for term in terms}
    for network, terms in {
        "vifnet": _PARAMETER_TERMS + _IMAGE_TERMS,
        "student": (*_PARAMETER_TERMS, distillation),
        "finder": (anchor_scores, anchor_palms),
    }.items()
}
