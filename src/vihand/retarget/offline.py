"""Retargets a file of poses."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from vihand.errors import InputError, check_choice
from vihand.hand.wearer import LENGTH_LIMITS_M
from vihand.results import POSES, ROBOT_POSITIONS, ZIP_DAMAGE
from vihand.retarget.retargeter import Retargeter
from vihand.samples import SIDES

MAX_POSES = 10_000_000  # Over a day at 100 Hz


def retarget_file(
    poses: Path, out: Path, robot: str, urdf: str | PathLike[str] | None, side: str | None
) -> np.ndarray:
    """Write `out`, and return which poses were valid. `side` overrides the file's."""
    ROBOT_POSITIONS.check_output(out)
    joints_m, sides, stamps = _read_poses(poses, side)
    first_side = str(sides[0]) if len(sides) else SIDES[0]
    retargeter = Retargeter(robot, urdf, first_side)
    held = retargeter.robot.motors.joint_positions(retargeter.robot.motors.open)
    positions, valid = np.empty((len(joints_m), len(held))), np.zeros(len(joints_m), bool)
    for i, (pose, retargeter.side) in enumerate(zip(joints_m, sides.tolist())):
        if (found := retargeter.retarget(pose)) is not None:
            held, valid[i] = found, True
        positions[i] = held
    if not valid.any() and np.nan_to_num(joints_m).any():
        raise InputError(
            f"No pose in {poses} is a hand of {LENGTH_LIMITS_M[0]} to {LENGTH_LIMITS_M[1]} m. "
            "Check that the units are metres, and the joints' order."
        )
    arrays = {"joint_names": retargeter.joint_names, "positions": positions, "valid": valid}
    ROBOT_POSITIONS.save(out, arrays | stamps)
    return valid


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            yield stored
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (MemoryError, *ZIP_DAMAGE) as error:
        raise InputError(
            f"{path} is no .npz file of plain arrays ({error}). `vihand track` writes one."
        ) from None


def _read_poses(path: Path, side: str | None) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    with _opened(path) as stored:
        if "joints" not in stored:
            raise InputError(f"{path} has no array `joints`, only: {', '.join(stored) or 'none'}.")
        if max(entry.file_size for entry in stored.zip.infolist()) > MAX_POSES * 21 * 3 * 8:
            raise InputError(f"{path} has over {MAX_POSES} poses. Split it.")
        if str(stored.get("format")) == POSES.name and stored.get("version") != POSES.version:
            raise InputError(f"{path} has poses of a later format version. Update vihand.")
        joints = np.asarray(stored["joints"])
        sides = np.char.lower(np.asarray(side or stored.get("side", SIDES[0])).astype(str))
        stamps = {"stamp_ns": stored["stamp_ns"]} if "stamp_ns" in stored else {}
    if joints.shape[1:] != (21, 3) or joints.dtype.kind not in "fiu":
        raise InputError(
            f"{path}: joints must be (N, 21, 3) numbers, not {joints.dtype} {joints.shape}."
        )
    if sides.shape not in ((), (1,), joints.shape[:1]):
        raise InputError(f"{path} has {sides.size} sides for {len(joints)} poses. Give --side.")
    for name in np.unique(sides).tolist():
        check_choice("side", name, SIDES)
    return joints, np.broadcast_to(sides, len(joints)), stamps
