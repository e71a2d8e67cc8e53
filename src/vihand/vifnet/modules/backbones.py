"""Image backbones. Each takes RGB in 0 to 1 and gives maps at strides 8, 16 and 32."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vihand.vifnet.architecture import Architecture


class SameConv(nn.Conv2d):
    """Padded as TensorFlow pads, which the published weights expect."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1):
        padding = kernel // 2 if stride == 1 else 0
        super().__init__(inputs, outputs, kernel, stride, padding, groups=groups)

    def forward(self, x: Tensor) -> Tensor:
        if self.stride[0] == 2:
            total = self.kernel_size[0] - 2 + int(x.shape[-1]) % 2
            x = F.pad(x, (total // 2, total - total // 2) * 2)
        return super().forward(x)


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.expand = nn.Conv2d(inputs, hidden, 1)
        self.spatial = SameConv(hidden, hidden, kernel, stride, groups=hidden)
        self.project = nn.Conv2d(hidden, outputs, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The block's output, and its wide hidden map, which holds more detail."""
        hidden = F.relu6(self.spatial(F.relu6(self.expand(x), True)), True)
        y = self.project(hidden)
        if y.shape[1] == x.shape[1]:
            y = y + (x if self.spatial.stride[0] == 1 else F.max_pool2d(x, 2))
        return y, hidden


class LandmarkLite(nn.Module):
    """The body of Google's hand_landmark_lite, with batch norm folded in."""

    TAPS = (3, 9)  # The blocks whose hidden maps the head reads
    BLOCKS = (
        *((16, 64, 16, 3, 2), (16, 96, 16, 3, 1)),
        *((16, 96, 24, 5, 2), (24, 144, 24, 5, 1)),
        *((24, 144, 48, 3, 2), *[(48, 288, 48, 3, 1)] * 2),
        *((48, 288, 64, 5, 1), *[(64, 384, 64, 5, 1)] * 2),
        *((64, 384, 112, 5, 2), *[(112, 672, 112, 5, 1)] * 3),
    )

    def __init__(self, hidden_channels: Sequence[int] | None = None) -> None:
        """`hidden_channels` are those of a pruned network's blocks."""
        super().__init__()
        hidden = hidden_channels or [block[1] for block in self.BLOCKS]
        self.channels = (hidden[self.TAPS[0]], hidden[self.TAPS[1]], 672)
        self.stem = nn.Sequential(
            *(SameConv(3, 24, 3, 2), nn.ReLU6(True)),
            *(SameConv(24, 24, 3, groups=24), nn.ReLU6(True)),
            nn.Conv2d(24, 16, 1),
        )
        self.blocks = nn.ModuleList(
            InvertedResidual(inputs, width, *rest)
            for (inputs, _, *rest), width in zip(self.BLOCKS, hidden)
        )
        self.top = nn.Sequential(
            *(nn.Conv2d(112, 672, 1), nn.ReLU6(True)),
            *(SameConv(672, 672, 3, groups=672), nn.ReLU6(True)),
        )

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, hidden_maps = self.stem(image), []
        for block in self.blocks:
            x, hidden = block(x)
            hidden_maps.append(hidden)
        return hidden_maps[self.TAPS[0]], hidden_maps[self.TAPS[1]], self.top(x)


class _BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, 2, bias=False), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*(shortcut if stride == 2 else []))

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x))))) + self.downsample(x))


class ResNet18(nn.Module):
    """The paper's backbone, under timm's parameter names so that its weights load."""

    channels = (128, 256, 512)
    _STEM_CHANNELS, _BLOCK_COUNTS = 64, (2, 2, 2, 2)

    def __init__(self) -> None:
        super().__init__()
        stem = self._STEM_CHANNELS
        self.conv1, self.bn1 = nn.Conv2d(3, stem, 7, 2, 3, bias=False), nn.BatchNorm2d(stem)
        widths = (stem, stem, *self.channels)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(*(_BasicBlock(outputs if k else inputs, outputs) for k in range(count)))
            for inputs, outputs, count in zip(widths, widths[1:], self._BLOCK_COUNTS)
        )

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = torch.relu(self.bn1(self.conv1(2 * image - 1)))
        fine = self.layer2(self.layer1(F.max_pool2d(x, 3, 2, 1)))
        middle = self.layer3(fine)
        return fine, middle, self.layer4(middle)


class SmallResNet(ResNet18):
    """For learning from scratch on a CPU, which it does twice as fast as `LandmarkLite`."""

    channels = (48, 96, 160)
    _STEM_CHANNELS, _BLOCK_COUNTS = 24, (1, 2, 2, 2)


def build_backbone(architecture: Architecture) -> LandmarkLite | ResNet18:
    if architecture.backbone == "landmark_lite":
        return LandmarkLite(architecture.hidden_channels)
    return ResNet18() if architecture.backbone == "resnet18" else SmallResNet()
