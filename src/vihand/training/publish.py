"""Writing a bundle: the new network beside the base's others, and the model card."""

import json
import os
import shutil
from pathlib import Path

import yaml

from vihand.training.config import TrainingConfig
from vihand.vifnet.bundle import FORMAT_VERSION, MANIFEST, PART_SUFFIXES, Bundle, PartRecord
from vihand.vifnet.modules.weights import Network, save_network

_CARD_OPENING = """\
# vihand model card

These networks find one hand in a colour image and estimate its pose, with or without an IMU glove.
They are for tracking the hands of people who have agreed to it; they identify nobody.

Losses below are on training examples, and say nothing of accuracy on real hands. Measure that
with `vihand evaluate --model` on your own labelled data.

Networks that started from Google's MediaPipe hand models are changed versions of them, under the
Apache License 2.0 (Copyright The MediaPipe Authors). The terms of any data named below apply too.
"""


def publish(
    network: Network, record: PartRecord, config: TrainingConfig, base: Bundle, folder: Path
) -> None:
    copy_bundle(base, folder)
    stem = folder / config.part
    save_network(network, stem)
    stem.with_suffix(".json").write_text(record.model_dump_json() + "\n")
    resolved = config.model_dump(mode="json", exclude_none=True)
    for section, key in [(resolved["start"], "file"), *((s, "path") for s in resolved["sources"])]:
        if key in section:  # Bundles get passed on, and should not spell out their maker's folders.
            section[key] = os.path.relpath(section[key], folder.parent)
    stem.with_suffix(".yaml").write_text(yaml.safe_dump(resolved, sort_keys=False))
    write_model_card(Bundle(folder))


def copy_bundle(bundle: Bundle, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for part in bundle.parts:
        for suffix in PART_SUFFIXES:
            shutil.copyfile(bundle.path(part, suffix), folder / f"{part}{suffix}")
    (folder / MANIFEST).write_text(json.dumps({"format_version": FORMAT_VERSION}) + "\n")
    write_model_card(Bundle(folder))


def write_model_card(bundle: Bundle) -> None:
    sections = [_CARD_OPENING]
    for part in bundle.parts:
        record = bundle.record(part)
        losses = ", ".join(f"{name} {value:.3g}" for name, value in record.final_losses.items())
        sections.append(
            f"## {part}\n\n"
            f"- Settings: `{part}.yaml`\n"
            f"- Learned from: {'; '.join(record.trained_on)}\n"
            f"- Examples in its last run: {record.examples_seen:,}\n"
            f"- Final losses: {losses or 'none'}\n"
        )
    (bundle.folder / "MODEL_CARD.md").write_text("\n".join(sections))
