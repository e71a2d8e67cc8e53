"""What adapting did: figures, and pictures from before and after."""

import json
from pathlib import Path

import cv2
import numpy as np

from vihand.adaptation.comparison import Comparison
from vihand.adaptation.scene import surroundings
from vihand.dataset.datasheet import markdown_table
from vihand.dataset.provenance import ADAPTATION_PICTURE, ADAPTATION_REPORT
from vihand.viewer.overlay import draw_skeleton
from vihand.vifnet.crop import Region, cut, region_around
from vihand.vifnet.runtime import Estimate

FORMAT, VERSION = "vihand adaptation", 1
_MEASURES = {
    "lost": ("Pictures in which the hand is lost", ".0%"),
    "doubtful": ("Pictures in which it is lost or unsteady", ".0%"),
    "instability": ("Landmarks' scatter when the crop is disturbed, in half-widths", ".3f"),
    "implausibility": ("Their distance from a hand's proportions, in half-widths", ".3f"),
    "false_hands": ("Hands seen in the room with the hands painted out", "d"),
}
_COLUMNS, _TILE_PX = 8, 224


def write_report(folder: Path, comparison: Comparison, objection: str | None, facts: dict) -> str:
    """Returns the verdict and the table."""
    old, new = comparison.measures(comparison.old), comparison.measures(comparison.new)
    verdict = (
        "The new model is better on the footage that was kept aside, and this bundle holds it."
    )
    if objection:
        verdict = f"The new model is not better: {objection}. This bundle holds the old weights."
    rows = [[title, format(old[k], f), format(new[k], f)] for k, (title, f) in _MEASURES.items()]
    summary = f"{verdict}\n\n{markdown_table(['Without labels', 'Before', 'After'], rows)}"
    sections = [
        "# Adaptation",
        summary,
        "These show how steady a model is. Only labels can show how right: see `vihand evaluate`.",
        markdown_table(["", ""], [[name.replace("_", " "), x] for name, x in facts.items()]),
    ]
    if comparison.with_hand.any():
        png = cv2.imencode(".png", _pictures(comparison)[..., ::-1])[1]
        (folder / ADAPTATION_PICTURE).write_bytes(png.tobytes())
        sections.append(
            f"![Before, above, and after]({ADAPTATION_PICTURE})\n\n"
            "The pictures run from the old model's steadiest to its least steady."
        )
    (folder / "report.md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    figures = {"improved": not objection, "before": old, "after": new, "drift": comparison.drift}
    stamp = {"format": FORMAT, "version": VERSION}
    (folder / ADAPTATION_REPORT).write_text(json.dumps(stamp | figures | facts, indent=1) + "\n")
    return summary


def _pictures(comparison: Comparison) -> np.ndarray:
    order = [k for k in comparison.old.instabilities.argsort() if comparison.with_hand[k]]
    columns = []
    for place in np.unique(np.linspace(0, len(order) - 1, _COLUMNS).round().astype(int)):
        k = order[place]
        rgb, pair = (
            comparison.pictures[k].frame.rgb,
            (comparison.old.seen[k], comparison.new.seen[k]),
        )
        hands = [hand for hand in pair if hand]
        x_px, y_px, size_px, _ = region_around(hands[-1].points_px)
        # Bundles get passed on, so the room and the people in it are left out.
        shown = np.where(surroundings(rgb, hands)[..., None], rgb, np.uint8(128))
        region = Region(x_px, y_px, 1.15 * size_px, 0.0)
        columns.append(
            np.vstack([_tile(shown, region, *x) for x in zip(pair, ("before", "after"))])
        )
    return np.hstack(columns)


def _tile(rgb: np.ndarray, region: Region, hand: Estimate | None, title: str) -> np.ndarray:
    points_px = hand and (region.to_crop(hand.points_px) + 1) * _TILE_PX - 0.5
    tile = draw_skeleton(cut(rgb, region, 2 * _TILE_PX), points_px)
    tile = cv2.resize(tile, (_TILE_PX, _TILE_PX), interpolation=cv2.INTER_AREA)
    text = title if hand else f"{title}: lost"
    return cv2.putText(
        tile, text, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255,) * 3, 1, cv2.LINE_AA
    )
