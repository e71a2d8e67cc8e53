"""Trains and scores all variants. Each finished piece is a file, so the same call resumes."""

import hashlib
import logging
import shutil
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.torch
import torch
from pydantic import Field

from vihand.dataset.files import load_arrays, load_json, save_arrays, save_json
from vihand.drafts import replacing
from vihand.errors import InputError
from vihand.rig.section import Section
from vihand.samples import Frame
from vihand.sim.simulation import Scenario
from vihand.training.ablation.examples import VariantBatches, encoded_examples, teacher_features
from vihand.training.ablation.solver_alone import write_solver_bundle
from vihand.training.ablation.table import STAGES, write_table
from vihand.training.ablation.variants import FULL, VARIANTS, OnEncoded, Variant, encode
from vihand.training.config import TrainingConfig
from vihand.training.evaluation.heads import OUTPUTS, Head, bundled_head, head_estimates
from vihand.training.evaluation.metrics import Estimates, Scores, score
from vihand.training.evaluation.simulated import SCRIPTED_GESTURES, SimulatedTake, scenarios
from vihand.training.evaluation.tracked import Inputs, tracked
from vihand.training.examples import blank_example
from vihand.training.loop import Training
from vihand.vifnet.bundle import Bundle
from vihand.vifnet.modules.vifnet import VIFNet
from vihand.vifnet.modules.weights import Network, load_network

PART = "glove_vifnet"
BATCH_SIZE = 32
RATE = 0.08  # Four times the shipped recipe's, since these runs are so short
_SCORE_ARRAYS = ("found", "joints_mm", "vertices_mm")

log = logging.getLogger(__name__)


class Settings(Section):
    format: Literal["vihand ablation"] = "vihand ablation"
    version: Literal[1] = 1
    examples: int = Field(ge=2, le=200_000)
    steps: int = Field(ge=1)
    takes: int = Field(ge=1, le=len(SCRIPTED_GESTURES))
    seconds: float = Field(gt=0, le=60)
    seed: int = Field(ge=0)
    model_digest: str = ""


def ablate(settings: Settings, out: Path, bundle: Bundle, cache: Path | None = None) -> str:
    """Returns the tables, as Markdown."""
    digest = hashlib.sha256(b"".join(bundle.path(x, ".onnx").read_bytes() for x in bundle.parts))
    settings = settings.model_copy(update={"model_digest": digest.hexdigest()[:16]})
    ablation = _Ablation(settings, out, bundle, cache)
    _claim(out, settings)
    for variant in VARIANTS:
        if not ablation.weights_path(variant).exists():
            ablation.train(variant)
    scores = [ablation.scores(scenario) for scenario in ablation.scenarios]
    shutil.rmtree(ablation.work, ignore_errors=True)
    by_name = {name: [take[name] for take in scores] for name in scores[0]}
    return write_table(by_name, settings.model_dump(), out)


class _Ablation:
    def __init__(self, settings: Settings, out: Path, bundle: Bundle, cache: Path | None) -> None:
        self._settings, self._out, self._bundle = settings, out, bundle
        self.work = out / "work"
        self._cache = cache or self.work / "cache"
        gestures = SCRIPTED_GESTURES[: settings.takes]
        self.scenarios = list(scenarios(len(gestures), gestures, settings.seconds, True, False))

    def weights_path(self, variant: Variant) -> Path:
        return self._out / "weights" / f"{variant.name}.safetensors"

    def train(self, variant: Variant) -> None:
        settings, examples = self._settings, self._examples
        log.info("Training %s.", variant.name)
        features = self._teacher_features if "distillation" in variant.loss else None
        batches = VariantBatches(variant, examples, BATCH_SIZE, settings.seed, features)
        torch.manual_seed(settings.seed)
        network = variant.build(self._shipped.architecture)
        config = TrainingConfig.model_validate(
            {
                "network": variant.network,
                "architecture": network.architecture,
                "sources": [{"kind": "gloved"}],
                "loss": variant.loss,
                "steps": settings.steps,
                "batch_size": BATCH_SIZE,
                "fresh_rate": RATE,
            }
        )
        checkpoint = self.work / f"{variant.name}.pt"
        Training(network, config, torch.device("cpu")).run(batches, checkpoint, rank=0)
        with replacing(self.weights_path(variant)) as draft:
            safetensors.torch.save_file(network.state_dict(), draft)

    def scores(self, scenario: Scenario) -> dict[str, Scores]:
        names = [*(variant.name for variant in VARIANTS), *STAGES]
        path = self._out / "scores" / f"{scenario.gesture}.npz"
        if not path.exists():
            log.info("Scoring %s.", scenario.gesture)
            take = _RenderedOnce(scenario)
            made = [score(take, self._estimators[name](take)) for name in names]
            save_arrays(path, {key: [getattr(x, key) for x in made] for key in _SCORE_ARRAYS})
        columns = load_arrays(path, *_SCORE_ARRAYS).values()
        return {name: Scores("", scenario.gesture, *row) for name, *row in zip(names, *columns)}

    @cached_property
    def _shipped(self) -> VIFNet:
        network = load_network(self._bundle, PART)
        assert isinstance(network, VIFNet)
        return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @cached_property
    def _examples(self) -> dict[str, np.ndarray]:
        if not (path := self.work / "examples.npz").exists():
            betas = np.array([SimulatedTake(scenario).betas for scenario in self.scenarios])
            wanted = self._settings.examples
            save_arrays(path, encoded_examples(self._shipped, wanted, betas, self._cache))
        return load_arrays(path, *blank_example(1, 1))

    @cached_property
    def _teacher_features(self) -> np.ndarray:
        teacher = self._trained(next(variant for variant in VARIANTS if variant.name == FULL))
        assert isinstance(teacher, OnEncoded)
        return teacher_features(teacher, self._examples)

    def _trained(self, variant: Variant) -> Network:
        network = variant.build(self._shipped.architecture)
        network.load_state_dict(safetensors.torch.load_file(self.weights_path(variant)))
        return network.eval()

    @cached_property
    def _estimators(self) -> dict[str, Callable[[SimulatedTake], Estimates]]:
        if not (solver := self.work / "solver_alone").exists():
            write_solver_bundle(self._bundle, solver)
        shipped = bundled_head(self._bundle, PART)
        estimators: dict[str, Callable[[SimulatedTake], Estimates]] = {
            "vifnet_alone": partial(head_estimates, inputs=Inputs(), head=shipped),
            "solver_alone": partial(tracked, inputs=Inputs(), model=solver),
            "both": partial(tracked, inputs=Inputs(), model=self._bundle.folder),
        }
        side_px, frame_count = shipped.architecture.crop_px, round(30 * self._settings.seconds) + 1

        @lru_cache(frame_count)
        def encoded(pixels: bytes) -> np.ndarray:
            image = np.frombuffer(pixels, np.uint8).reshape(1, side_px, side_px, 3)
            return encode(self._shipped, image.copy())[0]

        @torch.no_grad()
        def run(network: Network, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
            if "image" in inputs:
                inputs = inputs | {"image": encoded(inputs["image"].tobytes())}
            out = network(**{name: torch.from_numpy(x[None]) for name, x in inputs.items()})
            return [out[name][0].double().numpy() for name in OUTPUTS]

        for variant in VARIANTS:
            inputs = Inputs(
                "glove" if variant.network == "student" else "fused", sites=variant.sites
            )
            head = Head(shipped.architecture, partial(run, self._trained(variant)))
            estimators[variant.name] = partial(head_estimates, inputs=inputs, head=head)
        return estimators


class _RenderedOnce(SimulatedTake):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self._frames = [SimulatedTake._rendered(self, row) for row in range(len(self))]

    def _rendered(self, row: int) -> list[Frame]:
        return self._frames[row]


def _claim(out: Path, settings: Settings) -> None:
    path = out / "settings.json"
    if path.is_file():
        if load_json(path, Settings) != settings:
            raise InputError(
                f"{out} holds a run with other settings or another model; see {path}. "
                "Repeat those to resume it, or choose another --out."
            )
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and holds no ablation. Choose another --out.")
    save_json(path, settings)
