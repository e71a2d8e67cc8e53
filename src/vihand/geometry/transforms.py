"""Rigid transforms as 4×4 matrices. Every node imports this, so scipy loads only on need."""

import numpy as np


def transform(R: np.ndarray, t: np.ndarray) -> np.ndarray:
    T = np.eye(4)
    T[:3, :3], T[:3, 3] = R, t
    return T


def transform_from(position_m: np.ndarray, quat_xyzw: np.ndarray) -> np.ndarray:
    """Written out, since every estimator with a rig would otherwise wait for scipy."""
    x, y, z, w = unit(np.asarray(quat_xyzw, float))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return transform(np.eye(3) + 2 * (w * cross + cross @ cross), position_m)


def position_and_quat(T: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.spatial.transform import Rotation

    return T[:3, 3].copy(), Rotation.from_matrix(T[:3, :3]).as_quat()


def inverse(T: np.ndarray) -> np.ndarray:
    R = T[:3, :3].T
    return transform(R, -R @ T[:3, 3])


def apply(T_a_b: np.ndarray, points_b: np.ndarray) -> np.ndarray:
    return points_b @ T_a_b[:3, :3].T + T_a_b[:3, 3]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
