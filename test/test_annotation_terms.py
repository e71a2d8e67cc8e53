import numpy as np
import pytest
from annotation_takes import scenario
from scipy.optimize import least_squares
from scipy.spatial import cKDTree

from vihand.annotation.body import BUILD_COUNT, Body
from vihand.annotation.colour import ColourView, Networks
from vihand.annotation.depth.runtime import SHIPPED
from vihand.annotation.moment import Moment, ViewEvidence, blank, refine
from vihand.annotation.patch import cut_patch
from vihand.annotation.slack import slack_m
from vihand.geometry.camera import project, unproject
from vihand.geometry.rotations import matrix_from_rotvec
from vihand.geometry.transforms import apply, transform
from vihand.hand.model import load_hand_model
from vihand.samples import Frame
from vihand.sim.simulation import Simulation
from vihand.solver import smoothness
from vihand.solver.equations import Equations
from vihand.solver.evidence import Views, angle_prior
from vihand.solver.state import POSE_SIZE, Pose, moved_pose
from vihand.solver.surface import DepthView, add_depth_points, add_silhouette

K = np.array([[200.0, 0, 48], [0, 200, 48], [0, 0, 1]])
POSE = Pose(
    np.array([0, -0.08, 0.6]), matrix_from_rotvec(np.array([0.2, 0.4, 0])), np.full(26, 0.2)
)
NO_TOLERANCE = 1e6


def surface_at(side, step):
    model = load_hand_model(side)
    body, pose = Body(model, model.wearer).moved(step[POSE_SIZE:]), moved_pose(POSE, step)
    posture = body.posture(pose)
    return body.surface(posture, body.jacobians(posture, adjustable=True), adjustable=True)


def slopes(cost, side):
    steps = 1e-6 * np.eye(POSE_SIZE + BUILD_COUNT)
    return np.array([cost(surface_at(side, x)) - cost(surface_at(side, -x)) for x in steps]) / 2e-6


@pytest.mark.parametrize("side", ["right", "left"])
def test_depth_points_pull_as_finite_differences_say(side):
    surface = surface_at(side, np.zeros(POSE_SIZE + BUILD_COUNT))
    facing = np.flatnonzero((surface.vertices_m * surface.normals).sum(axis=1) < 0)
    points_m = surface.vertices_m[facing[::3]] + [0.002, 0.001, -0.003]
    view = DepthView(np.eye(4), K, points_m, np.zeros((96, 96), np.float32))
    equations = blank(POSE_SIZE + BUILD_COUNT)
    points_m = points_m[add_depth_points(equations, surface, view, 1.0, NO_TOLERANCE) >= 0]
    nearest = facing[cKDTree(surface.vertices_m[facing]).query(points_m)[1]]

    def cost(moved):
        errors_m = ((moved.vertices_m[nearest] - points_m) * surface.normals[nearest]).sum(axis=1)
        return (errors_m**2).sum() / 2

    expected = slopes(cost, side)
    for part in np.split(np.arange(len(expected)), [3, 6, POSE_SIZE]):
        miss = np.linalg.norm(equations.gradient[part] - expected[part])
        assert miss < 0.08 * np.linalg.norm(expected[part])


def test_the_silhouette_pulls_as_finite_differences_say():
    rows, columns = np.indices((96, 96))
    outside_px = np.maximum(0.6 * columns + 0.8 * rows - 70, 0).astype(np.float32)
    view = DepthView(np.eye(4), K, np.zeros((0, 3)), outside_px)

    def cost(surface, equations=None):
        equations = equations or blank(POSE_SIZE)
        return (add_silhouette(equations, surface, view, 1.0, NO_TOLERANCE) ** 2).sum() / 2

    equations = blank(POSE_SIZE)
    assert cost(surface_at("right", np.zeros(POSE_SIZE + BUILD_COUNT)), equations) > 0
    expected = slopes(cost, "right")[:POSE_SIZE]
    assert np.allclose(equations.gradient, expected, rtol=0.05, atol=0.002 * np.abs(expected).max())


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_motion_step_is_that_of_the_dense_problem(count, monkeypatch):
    monkeypatch.setattr(smoothness, "_TOLERANCE_SIGMAS", np.inf)
    rng = np.random.default_rng(count)
    times_s = np.cumsum(rng.uniform(0.02, 0.06, count))
    values = rng.normal(0, 1e-3, (count, POSE_SIZE))
    poses = [Pose(x[:3], matrix_from_rotvec(x[3:6]), x[6:]) for x in values]
    J, r = rng.normal(0, 30, (count, 40, POSE_SIZE + 2)), rng.normal(0, 1, (count, 40))

    def residuals(x):
        steps, shared = x[:-2].reshape(count, -1), x[-2:]
        rates = np.diff(values + steps, axis=0) / np.diff(times_s)[:, None]
        accelerations = 2 * np.diff(rates, axis=0) / (times_s[2:] - times_s[:-2])[:, None]
        data = [a @ np.r_[step, shared] + b for a, b, step in zip(J, r, steps)]
        return np.r_[np.ravel(data), (accelerations / smoothness._ACCELERATIONS).ravel(), shared]

    frames = [Equations(a.T @ a, a.T @ b) for a, b in zip(J, r)]
    steps = smoothness.motion_step(frames, Equations(np.eye(2), np.zeros(2)), poses, times_s)
    expected = least_squares(residuals, np.zeros(count * POSE_SIZE + 2), method="lm").x
    assert np.allclose(np.r_[steps[0].ravel(), steps[1]], expected, atol=2e-5)


@pytest.mark.parametrize("stretch_m", [0, 0.008])
def test_a_joint_leaves_the_skeleton_only_where_the_views_agree_that_it_does(stretch_m):
    model, rng, none = load_hand_model(), np.random.default_rng(0), np.zeros((1, 21))
    body, moments = Body(model, model.wearer), []
    true_m = body.posture(POSE).joints_m
    true_m[8] += stretch_m * body.posture(POSE).rotations[8, :, 1]
    turns = [matrix_from_rotvec(np.array([0, x, 0])) for x in (-1.0, 0.0, 1.0)]
    cameras = [transform(R, [0, 0, 0.6] - R @ POSE.wrist_m) for R in turns]
    for stamp_ns in range(0, 10**9, 10**9 // 30):
        views = []
        for T in cameras:
            points = project(apply(T, true_m), np.eye(3)) + rng.normal(0, 0.002, (1, 21, 2))
            views.append(ViewEvidence("", 0, Views(T[None], points, none + 500, *[none] * 4), None))
        moments.append(Moment(stamp_ns, views, angle_prior(POSE, np.eye(26)), POSE))
        refine(body, moments[-1], (1, 1))
    slack = slack_m(body, moments)
    joints_m = np.array([body.posture(x.pose).joints_m for x in moments]) + slack
    assert np.linalg.norm((joints_m - true_m).mean(axis=0), axis=-1).max() < 0.0015
    assert np.linalg.norm(slack[:, 12:], axis=-1).mean() < 0.0005


@pytest.mark.parametrize("side", ["right", "left"])
def test_an_outline_from_colour_lies_round_the_true_hand(side):
    take = Simulation(scenario(cameras=1, depth=False, side=side))
    (frame,), truth = next(take.frames()), take.truth(take.frame_stamps_ns[:1])
    T_world_camera, linkage = take.views["camera"].T_world_camera, take.wearer.linkage(side)
    view = ColourView(Networks(side, None, SHIPPED), T_world_camera, linkage)
    outline = view.outline(frame, view.look(frame, None))
    vertices_m = load_hand_model(side).skin(truth.joints[0], truth.rotations[0])
    points_px = project(apply(outline.T_camera_world, vertices_m), outline.K)
    columns, rows = points_px.round().astype(int).clip(0, 95).T
    assert (outline.outside_px[rows, columns] > 1.5).mean() < 0.03
    assert (outline.outside_px > 0).mean() > 0.5


def test_a_patch_gives_back_the_plane_that_a_distorting_camera_saw():
    lens, distortion = np.array([[400.0, 0, 320], [0, 410, 240], [0, 0, 1]]), [-0.2, 0.05, 0, 0]
    pixels = np.indices((480, 640))[::-1].reshape(2, -1).T
    rays = np.c_[unproject(pixels, lens, np.array(distortion)), np.ones(len(pixels))]
    normal = np.array([0.3, -0.2, 0.9])
    depth_m = (0.55 / (rays @ normal)).reshape(480, 640).astype(np.float32)
    depth_m[::7, ::5] = np.nan
    frame = Frame(0, np.zeros((480, 640, 3), np.uint8), lens, depth_m, distortion=distortion)
    T = transform(matrix_from_rotvec(np.array([0.4, -1.0, 0.2])), [1, 2, 3])
    points_m = cut_patch(frame, T, apply(T, np.array([0.25, 0.05, 0.55]))).points_m(2)
    assert len(points_m) > 1000
    assert np.abs(apply(np.linalg.inv(T), points_m) @ normal - 0.55).max() < 0.001
    assert cut_patch(frame, T, apply(T, np.array([0, 0, -0.5]))) is None
