"""An export's DATASHEET.md, filled from its manifest."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from vihand.dataset.manifest import ExportedTake, Manifest
from vihand.drafts import replacing
from vihand.hand.skeleton import JOINT_NAMES
from vihand.samples import SITES

DATASHEET_FILE = "DATASHEET.md"

_CONVENTIONS = {
    "vihand": f"""\
- The layout is that of the VIHand data set. Points are in millimetres, in camera0's optical frame.
- `extrinsic` takes points from camera0 to its camera. Images are free of lens distortion.
- Depth is 16-bit PNG in millimetres, aligned to colour. `bbox.json` has left, top, right, bottom.
- `center.json` gives the joints' mean once VIHand's loader has applied its fixed transform.
- `IMU.json` has each sensor's last reading up to the frame: {", ".join(SITES)}.
  Acceleration is in g with gravity, and `q_0` is the scalar part. An absent sensor is all zeros.
- `mano.json` is there only for fits of MANO. It has two rows of the rotation, 45 PCA coefficients,
  ten for shape, and s, tx, ty, tz. Fingertips are vertices 744, 320, 443, 554 and 671.""",
    "coco": """\
- `annotations/train.json` and `test.json` are COCO keypoints, with file names under `images`.
- A joint in the image has visibility 2, whether or not something hides it. Others have 0.
- `area` is the box's. `joints_camera_m` is in metres, in that camera's optical frame.""",
}

_FOR_THE_MAKER = """\
## To be answered by the maker

The data cannot say these. Answer them in a file of your own, as this one is written anew when a
person withdraws.

- Why was it made, by whom, and who paid?
- How were the people chosen, and what did they consent to? Images may show faces and rooms.
- How accurate are the labels, against an independent measurement?
- Under which licence is it shared, and where can a person ask to be removed?
"""


def write_datasheet(root: Path, manifest: Manifest) -> None:
    takes = manifest.takes
    reviewed = sum((Counter(take.reviewed) for take in takes), Counter[str]())
    helped = sum(take.imus_helped for take in takes)
    warning = " On those, they are no fair test of a tracker that uses the IMUs." * bool(helped)
    sizes = (f"{width}×{height}" for take in takes for width, height in take.sizes_px)
    text = f"""\
# Datasheet

## Contents

- People: {len({take.subject_folder for take in takes})}. Takes: {len(takes)}, lasting \
{sum(take.duration_s for take in takes) / 60:.1f} minutes. Hands: {_listed(t.side for t in takes)}.
- Cameras per take: {_listed(str(len(take.cameras)) for take in takes)}, at {_listed(sizes)}.
- IMU sites: {_listed(site for take in takes for site in take.sites)}.

The split is by {manifest.split_by}. Each take lies whole on one side, so no window of IMU samples
crosses it.

{_totals(takes, "Split", lambda take: take.split)}

{_totals(takes, "Person", lambda take: take.subject_folder)}

{_totals(takes, "Gesture", lambda take: take.gesture or "unnamed")}

## Labels

The frames are model-labelled, by fitting {_listed(take.hand_model for take in takes)} to all views.
The IMUs helped to make the labels of {helped} of {len(takes)} takes.{warning}
In review, {reviewed["accept"]} frames were accepted, {reviewed["correct"]} corrected and \
{reviewed["reject"]} rejected. Rejected frames have no label.

{_quality(takes)}

## Conventions

- Joints: {", ".join(JOINT_NAMES)}.
{_CONVENTIONS[manifest.layout]}
- `export.json` has each take's split and side, and the name under which its person was recorded.

{_FOR_THE_MAKER}"""
    with replacing(root / DATASHEET_FILE) as draft:
        draft.write_text(text, encoding="utf-8")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Whatever a cell holds stays text."""

    def line(cells: Sequence[object]) -> str:
        plain = (" ".join(str(cell).split()) for cell in cells)
        return "| " + " | ".join(re.sub(r"([\\|<>\[\]`*&])", r"\\\1", x) for x in plain) + " |"

    return "\n".join(map(line, [header, ["---"] * len(header), *rows]))


def _totals(takes: list[ExportedTake], title: str, key: Callable[[ExportedTake], str]) -> str:
    rows = []
    for name in dict.fromkeys(map(key, takes)):
        counts = [
            (1, t.frame_count, t.labelled_count, t.image_count) for t in takes if key(t) == name
        ]
        rows.append([name, *(f"{sum(column):,}" for column in zip(*counts))])
    return markdown_table([title, "Takes", "Frames", "Labelled", "Labelled images"], rows)


def _quality(takes: list[ExportedTake]) -> str:
    rows = []
    for take in takes:
        medians = take.median_view_count, take.median_energy, take.median_confidence
        rows.append([take.folder, take.split, *(f"{value:.3g}" for value in medians)])
    header = ["Take", "Split", "Median views", "Median energy", "Median confidence"]
    return markdown_table(header, rows)


def _listed(values: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(values)) or "none"
