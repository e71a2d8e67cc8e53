"""How far a launch reaches, what its nodes remember, and a release of both hands. Needs no ROS."""

import os
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import pytest

from vihand.ros import dds, service_calls
from vihand.ros.dds import MEMORY_VARIABLE
from vihand.ros.graph import Graph, NodeSpec
from vihand.ros.memory import Memory

GRAPH = Graph("", (), lambda _: [NodeSpec("recorder", [])])
RANGE, PEERS, ONLY = dds.RANGE_VARIABLE, "ROS_STATIC_PEERS", "ROS_LOCALHOST_ONLY"


@pytest.mark.parametrize(
    ("environment", "discovery", "cause"),
    [
        ({}, "", None),
        ({RANGE: "SUBNET"}, "", f"{RANGE}=SUBNET"),
        ({PEERS: "127.0.0.1"}, "", f"{PEERS}=127.0.0.1"),
        ({}, "subnet", "discovery:=subnet"),
        ({RANGE: "SUBNET", PEERS: "127.0.0.1", ONLY: "1"}, "", None),
        ({ONLY: "1"}, "subnet", None),
        ({RANGE: "OFF", PEERS: "127.0.0.1"}, "", None),
        ({RANGE: "SUBNET", PEERS: "127.0.0.1"}, "localhost", None),
    ],
)
def test_a_graph_is_on_loopback_or_says_why_not(environment, discovery, cause, monkeypatch, caplog):
    monkeypatch.setattr(os, "environ", dict(environment))
    os.environ.update(GRAPH.nodes({"discovery": discovery})[0].environment)
    with dds.configured("rmw_fastrtps_cpp"):
        profile = Path(os.environ["FASTDDS_DEFAULT_PROFILES_FILE"])
        assert profile.parent == Path(os.environ[MEMORY_VARIABLE]).parent
        assert ("interfaceWhiteList" in profile.read_text()) == (cause is None)
        assert cause or not {PEERS, ONLY} & os.environ.keys()
    told = [line for line in caplog.messages if "open beyond this host" in line]
    assert [cause in line for line in told] == ([True] if cause else [])


def test_a_node_remembers_through_a_restart_and_a_new_launch_does_not(monkeypatch):
    first, second = (GRAPH.nodes({})[0].environment[MEMORY_VARIABLE] for _ in range(2))
    monkeypatch.setenv(MEMORY_VARIABLE, first)
    Memory().keep({"subject": "Zoë"})
    assert Memory().value == {"subject": "Zoë"}
    monkeypatch.setenv(MEMORY_VARIABLE, second)
    assert Memory().value is None


@pytest.mark.parametrize(
    ("found_s", "mute", "expected"),
    [
        ({"left": 2, "right": 0}, "", {"left": "done", "right": "done"}),
        ({"left": 99, "right": 1}, "", {"right": "done"}),
        ({"left": 0, "right": 1}, "left", {"left": None, "right": "done"}),
        ({"left": 99, "right": 99}, "", {}),
    ],
)
def test_each_side_is_called_as_soon_as_it_is_found(found_s, mute, expected, monkeypatch):
    spins, called_s = [], {}
    monkeypatch.setattr(service_calls, "time", SimpleNamespace(monotonic=lambda: len(spins)))

    def client(side):
        def call(_):
            called_s[side], future = len(spins), Future()
            if side != mute:
                future.set_result("done")
            return future

        return SimpleNamespace(
            service_is_ready=lambda: len(spins) >= found_s[side], call_async=call
        )

    clients = {side: client(side) for side in found_s}
    assert service_calls.call_each(clients, None, lambda: spins.append(1)) == expected
    assert called_s == {side: found_s[side] for side in expected}
