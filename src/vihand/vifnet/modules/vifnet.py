"""VIFNet, which fuses a crop with the glove, and VIFNet-S, its student without a camera."""

import math

import torch
from torch import Tensor, nn

from vihand.samples import SITES
from vihand.vifnet.architecture import Architecture
from vihand.vifnet.modules.attention import ImuEncoder, SelfAttention
from vihand.vifnet.modules.backbones import build_backbone
from vihand.vifnet.modules.hand_head import ParameterHead
from vihand.vifnet.modules.landmark_head import LandmarkHead

_PALM_BRIGHTNESS = 0.4


class SpatialAttention(nn.Module):
    """conv(F + A ⊙ F) with A = softmax(conv(F)), over positions."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.score, self.out = nn.Linear(channels, 1), nn.Linear(channels, width)

    def forward(self, cells: Tensor) -> Tensor:
        return self.out(cells * (1 + self.score(cells).softmax(1)))


def brightened(rgb: Tensor) -> Tensor:
    """Towards a gamma of 0.5 as the palm gets darker, since little else shows a black finger."""
    cell = int(rgb.shape[-1]) // 16
    root = rgb[..., 6 * cell : 13 * cell : 4, 5 * cell : 11 * cell : 4].sqrt().mean((1, 2, 3), True)
    share = ((_PALM_BRIGHTNESS - root**2) / (root - root**2 + 1e-3)).clamp(0, 1)
    return rgb + share * (rgb.sqrt() - rgb)


class VIFNet(nn.Module):
    """Takes a right hand's crop (B, S, S, 3) as uint8, and `imu_window` features."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, width = architecture, architecture.width
        cell_count = math.ceil(architecture.crop_px / 32) ** 2
        self.backbone = backbone = build_backbone(architecture)
        self.landmark_head = LandmarkHead(backbone.channels, architecture.crop_px)
        self.spatial_attention = SpatialAttention(backbone.channels[-1], width)
        self.positions = nn.Parameter(0.3 * torch.randn(cell_count, width))
        self.site_heat = nn.Linear(width, len(SITES))
        self.from_landmarks = nn.Linear(21 * 3, len(SITES) * width)
        self.imu_encoder = ImuEncoder(architecture)
        self.imu_heat = nn.Linear(width, cell_count)
        self.fusion = SelfAttention(width) if architecture.cross_attention else nn.Identity()
        self.head = ParameterHead(2 * len(SITES) * width)

    def example_inputs(self) -> dict[str, Tensor]:
        side_px = self.architecture.crop_px
        image = torch.zeros(1, side_px, side_px, 3, dtype=torch.uint8)
        return {"image": image, "imu": torch.zeros(self.imu_encoder.input_shape)}

    def forward(self, image: Tensor, imu: Tensor) -> dict[str, Tensor]:
        return self.from_maps(self.maps(image), imu)

    def maps(self, image: Tensor) -> tuple[Tensor, ...]:
        rgb = image.permute(0, 3, 1, 2).float() / 255
        return self.backbone(brightened(rgb) if self.architecture.brighten else rgb)

    def from_maps(self, maps: tuple[Tensor, ...], imu: Tensor) -> dict[str, Tensor]:
        seen = self.landmark_head(*maps)
        cells = self.spatial_attention(maps[-1].flatten(2).transpose(1, 2)) + self.positions
        image_heat = self.site_heat(cells).transpose(1, 2).softmax(-1)
        groups = image_heat @ cells if self.architecture.group_module else cells.mean(1, True)
        # Beyond the paper: the groups also get the landmarks, which hold up best on real images.
        hints = self.from_landmarks(3 * seen["landmarks"].flatten(1))
        image_tokens = groups + hints.view(-1, len(SITES), self.architecture.width)
        imu_tokens = self.imu_encoder(imu)
        features = torch.cat([image_tokens, imu_tokens], 1)
        return {
            **seen,
            **self.head(self.fusion(features).flatten(1)),
            "features": features,
            "image_heat": image_heat,
            "imu_heat": self.imu_heat(imu_tokens).softmax(-1),
        }


class Student(nn.Module):
    """VIFNet-S. Its R is the wrist's rotation in the frame of the window's reference sensor."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, width = architecture, architecture.width
        self.imu_encoder = ImuEncoder(architecture)
        self.projection = nn.Linear(width, 2 * width)  # As many tokens as the teacher has
        self.attention = SelfAttention(width)
        self.head = ParameterHead(2 * len(SITES) * width)

    def example_inputs(self) -> dict[str, Tensor]:
        return {"imu": torch.zeros(self.imu_encoder.input_shape)}

    def forward(self, imu: Tensor) -> dict[str, Tensor]:
        features = torch.cat(self.projection(self.imu_encoder(imu)).chunk(2, -1), 1)
        return {**self.head(self.attention(features).flatten(1)), "features": features}
