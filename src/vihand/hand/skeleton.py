"""The 21 joints and the 26 angles that move them.

Every joint carries a frame with y towards the fingertip and z out of the back of the hand or the
nail, on either hand. The wrist's y points at the middle knuckle, and its x-y plane is parallel to
the line from the index to the little knuckle. With all angles zero, the four fingers lie along y.
The same angles give mirrored poses on the two hands.
"""

import cv2
import numpy as np

from vihand.geometry.transforms import unit

DIGITS = ("thumb", "index", "middle", "ring", "little")
JOINT_NAMES = (  # OpenXR's: a joint is named after the bone that starts at it.
    "wrist",
    *(f"thumb_{bone}" for bone in ("metacarpal", "proximal", "distal", "tip")),
    *(f"{d}_{bone}" for d in DIGITS[1:] for bone in ("proximal", "intermediate", "distal", "tip")),
)
PARENTS = np.array([-1, *(0 if joint % 4 == 1 else joint - 1 for joint in range(1, 21))])
WRIST, INDEX_KNUCKLE, MIDDLE_KNUCKLE, LITTLE_KNUCKLE = 0, 5, 9, 17
KNUCKLES = np.arange(1, 21, 4)
TIPS = np.arange(4, 21, 4)

# The joint whose frame an ideally mounted sensor shares. The forearm is not part of the skeleton.
SITE_JOINTS = {"palm": WRIST} | {digit: 4 * i + 3 for i, digit in enumerate(DIGITS)}

# On a right hand: flexion is towards the palm, and spread towards the thumb's side.
_AXES = {"flex": (-1.0, 0.0, 0.0), "spread": (0.0, 0.0, 1.0), "twist": (0.0, 1.0, 0.0)}
_THUMB = [
    (0, "cmc_flex", -45, 50),
    (0, "cmc_spread", -45, 45),
    (0, "cmc_twist", -45, 35),
    (1, "mcp_flex", -25, 75),
    (1, "mcp_spread", -25, 25),
    (2, "ip_flex", -35, 90),
]
_FINGER = [
    (0, "mcp_flex", -35, 100),
    (0, "mcp_spread", -40, 35),
    (0, "mcp_twist", -20, 20),
    (1, "pip_flex", -8, 115),
    (2, "dip_flex", -15, 90),
]
_ANGLES = [
    (f"{digit}_{name}", 4 * i + 1 + bone, _AXES[name.split("_")[1]], (lower_deg, upper_deg))
    for i, digit in enumerate(DIGITS)
    for bone, name, lower_deg, upper_deg in (_FINGER if i else _THUMB)
]
ANGLE_NAMES = tuple(angle[0] for angle in _ANGLES)
ANGLE_JOINTS = np.array([angle[1] for angle in _ANGLES])  # At one joint, they apply in order.
ANGLE_AXES = np.array([angle[2] for angle in _ANGLES])
ANGLE_LIMITS_RAD = np.radians([angle[3] for angle in _ANGLES])
ANGLE_COUNT = len(_ANGLES)

# A relaxed right thumb points out, forward and down, with its nail rolled away from the fingers.
_THUMB_AIM = unit(np.array([-0.53, 0.76, -0.38]))
_THUMB_SWING_RAD = unit(np.cross((0, 1, 0), _THUMB_AIM)) * np.arccos(_THUMB_AIM[1])
R_WRIST_THUMB = cv2.Rodrigues(_THUMB_SWING_RAD)[0] @ cv2.Rodrigues(np.radians([0, -60, 0]))[0]


def mirror(side: str) -> np.ndarray:
    """Multiply by this to take a point in the wrist's frame between a right hand and `side`."""
    return np.array([1.0 if side == "right" else -1.0, 1.0, 1.0])


def wrist_rotation(joints_m: np.ndarray, side: str) -> np.ndarray:
    """The wrist's frame (..., 3, 3) from joint positions (..., 21, 3)."""
    y = unit(joints_m[..., MIDDLE_KNUCKLE, :] - joints_m[..., WRIST, :])
    across = joints_m[..., LITTLE_KNUCKLE, :] - joints_m[..., INDEX_KNUCKLE, :]
    z = unit(np.cross(mirror(side)[0] * across, y))
    return np.stack([np.cross(y, z), y, z], axis=-1)
