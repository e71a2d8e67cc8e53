"""What a training file may say."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from vihand.rig.section import Section
from vihand.rig.yaml_file import RelativePath
from vihand.vifnet.architecture import Architecture
from vihand.vifnet.bundle import Expert
from vihand.vifnet.losses import TERMS

Count = Annotated[int, Field(ge=1, le=100_000_000)]


class Source(Section):
    """One kind of example, and its share of each batch."""

    kind: Literal["bare", "gloved", "plain", "empty", "poses", "footage", "session", "vihand"]
    share: float = Field(default=1.0, gt=0)
    count: Count = 10_000  # Examples made; training draws on them again and again
    path: RelativePath | None = None
    mano: RelativePath | None = Field(default=None, exclude=True)  # For labels in mano.json alone

    @model_validator(mode="after")
    def _has_its_path(self) -> "Source":
        if self.kind in ("footage", "session", "vihand") and self.path is None:
            raise ValueError(f"A source of kind {self.kind} needs a path.")
        return self


class Start(Section):
    """Where the weights come from: one of a bundle's networks, a published file, or both."""

    part: str | None = None
    file: RelativePath | None = None
    file_share: float = Field(default=0.5, ge=0, le=1)  # Of the backbone, when there are both
    prune: float = Field(default=0, ge=0, le=0.7)  # The share of the backbone's work to remove


class TrainingConfig(Section):
    network: Literal["vifnet", "student", "finder"]
    expert: Expert = "glove"  # Whose network this is; for the student, whose VIFNet teaches it
    architecture: Architecture = Architecture()
    start: Start = Start()
    frozen: tuple[str, ...] = ()  # Parameters whose names start so keep their values
    sources: list[Source] = Field(min_length=1)
    loss: dict[str, Annotated[float, Field(ge=0)]] = Field(min_length=1)
    steps: int = Field(ge=0, le=100_000_000)
    batch_size: int = Field(default=32, ge=2, le=4096)  # Per process
    # Both are relative to the size of each channel's weights.
    pretrained_rate: float = Field(default=0.003, ge=0)
    fresh_rate: float = Field(default=0.02, ge=0)
    left_share: float = Field(default=0.07, ge=0, le=0.5)  # Mirrored, for the verdict on sides
    workers: int = Field(default=0, ge=0, le=256)  # Processes that prepare examples
    seed: int = Field(default=0, ge=0)

    @property
    def part(self) -> str:
        return "student" if self.network == "student" else f"{self.expert}_{self.network}"

    @model_validator(mode="after")
    def _suits_the_network(self) -> "TrainingConfig":
        if self.network != "student" and any(source.kind == "poses" for source in self.sources):
            raise ValueError("Only the student learns from poses, which have no picture.")
        if self.start.part and not self.start.part.endswith(self.network):
            raise ValueError(f"A {self.network} cannot start from {self.start.part}.")
        if self.start.prune and self.network != "vifnet":
            raise ValueError("Only a vifnet can be pruned.")
        if unknown := self.loss.keys() - TERMS[self.network].keys():
            raise ValueError(
                f"A {self.network} has no loss term {', '.join(sorted(unknown))}. "
                f"Choose from: {', '.join(TERMS[self.network])}."
            )
        return self
