"""The motion attention block of the paper's Figure 5, under the authors' layer names."""

from functools import partial

import torch
from torch import Tensor, nn

from .layers import conv


class ChannelNorm(nn.LayerNorm):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class MotionAttentionBlock(nn.Module):
    """A convolutional branch, then one whose channels are gated by their global mean.

    The authors' has an outer `kernel` of 3 and a `slope` of 0. The defaults are lighter.
    """

    def __init__(self, width: int, kernel: int = 1, slope: float = 0.1) -> None:
        super().__init__()
        layer = partial(conv, width, width, slope=slope)
        self.conv1, self.norm1 = layer(), ChannelNorm(width, 1e-6)
        self.conv2, self.conv3, self.conv4 = layer(kernel), layer(), layer(kernel)
        self.norm2 = ChannelNorm(width, 1e-6)
        self.conv5, self.conv6, self.conv7 = layer(1), layer(groups=width), layer(kernel)
        self.se = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            *conv(width, width // 2, 1, slope=slope),
            nn.Conv2d(width // 2, width, 1),
            nn.Sigmoid(),
        )
        self.beta = nn.Parameter(torch.full((1, width, 1, 1), 0.1))
        self.gamma = nn.Parameter(torch.full((1, width, 1, 1), 0.1))

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        x = x + self.beta.to(x.dtype) * self.conv4(self.conv3(self.conv2(self.norm1(x))))
        z = self.conv6(self.conv5(self.norm2(x)))
        return x + self.gamma.to(x.dtype) * self.conv7(z * self.se(z))
