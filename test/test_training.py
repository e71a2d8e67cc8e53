import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import yaml
from conftest import ROOT

from vihand import ImuSample, Tracker, VihandError
from vihand.rig.yaml_file import load_yaml_model
from vihand.vifnet.bundle import Bundle

pytest.importorskip("torch", reason='needs pip install ".[train]"')

import torch

from vihand.training.batches import Batches
from vihand.training.config import Source, TrainingConfig
from vihand.training.optimiser import Optimiser
from vihand.training.pruning import pruned
from vihand.training.run import train
from vihand.vifnet.modules.weights import load_network

PAPER_LOSS = {"joints_3d": 5, "joints_2d": 1, "parameters": 0.5}
STUDENT = {
    "network": "student",
    "steps": 120,
    "batch_size": 16,
    "sources": [{"kind": "poses", "count": 200}],
    "loss": PAPER_LOSS,
}
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


def train_command(tmp_path, out, settings):
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(settings))
    return ["-m", "vihand", "train", str(tmp_path / "config.yaml"), "--out", str(tmp_path / out)]


@pytest.mark.parametrize(
    "path", sorted((ROOT / "config/train").glob("*.yaml")), ids=lambda p: p.stem
)
def test_shipped_configs_load(path):
    assert load_yaml_model(path, TrainingConfig).network in path.stem


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    command = [sys.executable, *train_command(tmp_path, "resumed", STUDENT)]
    with subprocess.Popen(command, env=ONE_THREAD) as killed:
        while not (tmp_path / "resumed.training/checkpoint.pt").exists():
            assert killed.poll() is None
            time.sleep(0.01)
        killed.send_signal(signal.SIGKILL)
    assert "Resuming" in subprocess.check_output(
        command, stderr=subprocess.STDOUT, text=True, env=ONE_THREAD
    )
    subprocess.check_call(
        [sys.executable, *train_command(tmp_path, "whole", STUDENT)], env=ONE_THREAD
    )
    resumed, whole = Bundle(tmp_path / "resumed"), Bundle(tmp_path / "whole")
    assert (
        resumed.path("student", ".safetensors").read_bytes()
        == whole.path("student", ".safetensors").read_bytes()
    )
    assert resumed.record("student").final_losses["joints_3d"] < 0.25  # It starts near 0.6.
    assert "student.yaml" in (resumed.folder / "MODEL_CARD.md").read_text()

    tracker = Tracker(model=resumed.folder)
    tracker.add_imu(ImuSample("palm", 0, (0, 0, 0, 1), (0, 0, 9.8)))
    assert np.isfinite(tracker.pose_at(0).joints).all()


def test_two_processes_under_torchrun(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    arguments = train_command(tmp_path, "out", STUDENT | {"steps": 5})
    subprocess.check_call(
        [*torchrun, *loopback, *arguments], env=ONE_THREAD | {"GLOO_SOCKET_IFNAME": "lo"}
    )
    assert Bundle(tmp_path / "out").record("student").examples_seen == 2 * 5 * 16


@pytest.mark.parametrize("name", ["glove_vifnet", "glove_finder", "student"])
def test_each_shipped_recipe_changes_its_network_alone(name, tmp_path):
    config = load_yaml_model(ROOT / f"config/train/{name}.yaml", TrainingConfig)
    sources = [s.model_copy(update={"count": 4}) for s in config.sources if s.path is None]
    changes = {"steps": 2, "batch_size": 4, "sources": sources, "start": {"part": name}}
    train(TrainingConfig(**config.model_dump() | changes), tmp_path / "out", Bundle())
    new = Bundle(tmp_path / "out")
    weights = {
        p: [b.path(p, ".safetensors").read_bytes() for b in (new, Bundle())] for p in new.parts
    }
    assert [part for part, (a, b) in weights.items() if a != b] == [name]
    with pytest.raises(VihandError, match="exists already"):
        train(config, tmp_path / "out", Bundle())


def test_a_loss_for_another_network_is_refused(tmp_path):
    train_command(tmp_path, "out", STUDENT | {"loss": {"mask": 1}})
    with pytest.raises(VihandError, match=r"no loss term mask.*distillation"):
        load_yaml_model(tmp_path / "config.yaml", TrainingConfig)


def test_pruning_keeps_the_landmarks_and_the_result_trains_on(tmp_path):
    config = load_yaml_model(ROOT / "config/train/brightened_vifnet.yaml", TrainingConfig)
    config.sources, config.batch_size, config.steps = [Source(kind="gloved", count=16)], 8, 1
    network, batches = load_network(Bundle(), "glove_vifnet"), Batches(config, tmp_path)
    smaller = pruned(network, [batches[0], batches[1]], 0.1)
    sizes = [sum(p.numel() for p in x.backbone.parameters()) for x in (smaller, network)]
    assert sizes[0] < 0.9 * sizes[1]
    inputs = batches[0]["image"], batches[0]["imu"]
    assert (smaller(*inputs)["landmarks"] - network(*inputs)["landmarks"]).abs().mean() < 0.005

    settings = config.model_dump(exclude={"architecture"}) | {"start": {"part": "bare_vifnet"}}
    train(TrainingConfig(**settings), tmp_path / "out", Bundle())
    inherited = Bundle(tmp_path / "out").record("glove_vifnet").architecture
    assert inherited.hidden_channels and inherited == Bundle().record("bare_vifnet").architecture


def test_a_vanishing_gradient_leaves_the_weights_finite():
    layer = torch.nn.Linear(64, 64)
    optimiser = Optimiser(layer, {"weight": 0.02})
    torch.set_flush_denormal(True)
    layer.weight.grad = torch.full((64, 64), 1e-17)
    optimiser.step(100, 0.1)
    assert layer.weight.isfinite().all()
