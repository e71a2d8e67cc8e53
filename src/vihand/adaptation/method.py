"""The parts of the method that the studies switch off, one at a time."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    pseudo_labels: bool = True
    trusted_share: float = 0.7  # τ, as a quantile of the scores. At 1 it is infinite.
    registration: bool = True
    view_consistency: bool = True
    cross_modal_consistency: bool = True
    # Beyond the paper:
    solver: bool = True
    likeness: bool = True  # Whether renders take on the footage's room, colours and poses
