import json
import shutil
import threading
from http.client import HTTPConnection

import numpy as np
import pytest
from annotation_takes import copy_of_take

from vihand.annotation.depth.runtime import SHIPPED
from vihand.annotation.depth.self_training import lessons, network_error_m, self_train
from vihand.annotation.review import loop
from vihand.annotation.review.desk import Desk, Request
from vihand.annotation.review.editing import Pin, pinned_label
from vihand.annotation.review.server import ReviewServer
from vihand.dataset import Session
from vihand.dataset.withdrawal import Withdrawal


@pytest.fixture
def take(tmp_path_factory):
    bag, path = copy_of_take(tmp_path_factory)
    return Session(path), np.load(bag / "truth.npz")["joints"]


@pytest.fixture
def server(take):
    with ReviewServer(Desk(take[0], steps=2)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def pins_on(session, joints_m, joints, cameras=("camera", "camera2")):
    points_px = {camera: session.views[camera].pixels(joints_m) for camera in cameras}
    return [
        Pin(camera=camera, joint=joint, x_px=points[joint, 0], y_px=points[joint, 1])
        for camera, points in points_px.items()
        for joint in joints
    ]


@pytest.mark.parametrize("joint", [0, 8])
def test_a_joint_pinned_in_two_views_goes_to_that_point(take, joint):
    session, _ = take
    before_m = session.labels.joints[0]
    target_m = before_m.copy()
    target_m[joint] += 0.25 * (before_m[2] - before_m[joint])
    after_m = pinned_label(session, 0, pins_on(session, target_m, [joint])).joints_m
    assert np.linalg.norm(after_m[joint] - target_m[joint]) < 0.001
    assert np.linalg.norm(after_m[8] - after_m[7]) == pytest.approx(
        np.linalg.norm(before_m[8] - before_m[7])
    )
    if joint:
        assert np.abs(after_m - before_m)[9:].max() < 0.002


def test_the_loop_learns_from_three_quarters_and_tests_on_the_rest(take):
    pytest.importorskip("torch", reason='pip install ".[train]"')
    session, truth_m = take
    rows = loop.worst_rows(session)
    assert (np.diff(session.labels.energy[rows]) <= 0).all()
    for row in rows[:8]:
        loop.judge(session, row, "correct", pins_on(session, truth_m[row], range(21)))
    loop.judge(session, rows[8], "reject")
    held_back = np.flatnonzero(session.kept_for_testing).tolist()
    assert len(held_back) == 2 and not {*held_back, rows[8]} & set(lessons(session))
    assert loop.worst_rows(session) == rows[9:]

    refitted = loop.retrain(session, steps=30)
    score = loop.Score.of(refitted)
    assert score.met and score.frame_count == 2 and score.error_m > 0
    assert score.network_error_m < network_error_m(session, SHIPPED, held_back)
    assert (refitted.labels.joints[rows[:8]] == session.labels.joints[rows[:8]]).all()
    assert (refitted.model_labels.joints != session.model_labels.joints).any()

    passed_on = session.path.with_name("passed_on")
    refitted.info.subject = "next"
    self_train(refitted, session.path / "depth_model", passed_on, 1, lambda *_: None)
    for subject in ("simulated_11", "next"):
        assert passed_on in Withdrawal.find(subject, [session.path.parent]).depth_networks


def test_the_page_gives_a_test_error_as_soon_as_a_frame_is_held_back(take):
    session, truth_m = take
    desk = Desk(session, steps=2)
    for row in range(4):
        pins = pins_on(session, truth_m[row], [8])
        message = desk.answer(Request(action="correct", row=row, pins=pins))["message"]
        assert message.startswith("Test error on 1" if row == 3 else "No test error")
    assert desk.answer(Request(action="undo", row=3))["message"].startswith("No test error")


def test_only_the_page_itself_is_served(server, take):
    def status(method, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", server.server_port)
        connection.request(method, path, body and json.dumps(body), headers)
        code = connection.getresponse().status
        connection.close()
        return code

    home, reject = f"/{server.secret}/", {"action": "reject", "row": 1}
    assert server.server_address[0] == "127.0.0.1"
    assert status("GET", f"{home}0/camera.jpg") == 200
    assert status("GET", "/0/camera.jpg") == status("POST", "/api", reject) == 403
    assert status("POST", f"{home}api", reject, Origin="http://example.org") == 403
    assert status("POST", f"{home}api", reject, Origin="null") == 403
    assert status("GET", home, Host=f"example.org:{server.server_port}") == 403
    for name in ("../session.json", "999/camera.jpg", "0/other.jpg"):
        assert status("GET", home + name) == 404
    pin = {"camera": "camera", "joint": 1, "x_px": 1, "y_px": 1}
    for bad in ({"joint": 21}, {"x_px": float("nan")}, {"camera": "other"}):
        assert status("POST", f"{home}api", {"action": "correct", "pins": [pin | bad]}) == 400
    assert status("POST", f"{home}api", reject | {"row": 999}) == 400
    assert not Session(take[0].path).corrections


def test_dragging_and_judging_in_a_browser(server, take, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    session, _ = take
    rows, before_m = loop.worst_rows(session), session.labels.joints
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(180_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)

        def wait_for_frame(row):
            page.get_by_role("heading", name=f"Frame {row}", exact=True).wait_for()

        def tip(camera):
            return page.locator(f'[data-camera="{camera}"] [data-joint="4"]')

        wait_for_frame(rows[0])
        assert page.locator("image").count() == 4
        other_px, box = tip("camera2").get_attribute("cy"), tip("camera").bounding_box()
        page.mouse.move(x := box["x"] + box["width"] / 2, y := box["y"] + box["height"] / 2)
        page.mouse.down()
        page.mouse.move(x - 10, y + 25, steps=3)
        page.mouse.up()
        page.locator("#correct:enabled").wait_for()
        assert tip("camera2").get_attribute("cy") != other_px
        page.screenshot(path=tmp_path / "review.png")
        for key, row in zip("cra", rows[1:]):
            page.keyboard.press(key)
            wait_for_frame(row)
        page.locator("#queue .reject").click()
        wait_for_frame(rows[1])
        assert Session(session.path).corrections[rows[1]].verdict == "reject"
        page.click("#undo")
        page.locator("#queue .reject").wait_for(state="detached")
        assert not errors

    saved = Session(session.path)
    verdicts = {row: correction.verdict for row, correction in saved.corrections.items()}
    assert verdicts == {rows[0]: "correct", rows[2]: "accept"}
    assert np.linalg.norm(saved.labels.joints[rows[0], 4] - before_m[rows[0], 4]) > 0.01
