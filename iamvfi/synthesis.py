"""The synthesis network (section 3.3): sees the map, and corrects the blend at full size."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..timeline.alpha import flattened
from .evidence import CELL
from .layers import Hourglass, feed, planar, quiet
from .warp import distance, pool, resize, size_of, smooth

REACH = 40
"""No pixel's result depends on anything further away. It is a whole number of double cells."""


class Synthesis(nn.Module):
    """It can favour one key, sharpen, hold what stands still, and add a residual.

    It is given no softened copy of the picture: with one, a network learns to smear when unsure.
    """

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.entry = nn.Conv2d(7 * CELL**2 + 6, width, 1)
        self.body = Hourglass(width, inner)
        self.head = quiet(nn.Conv2d(width, 6 * CELL**2, 1))

    def forward(
        self, blend: Tensor, gap: Tensor, share: Tensor, fade: Tensor, change: Tensor, cues: Tensor
    ) -> Tensor:
        """Correct `blend`, which is RGB or premultiplied RGBA.

        `gap` is the aligned first key less the aligned last, and `share` the first's part in the
        blend. `fade` is the keys' plain cross-fade, and `change` their distance.
        `cues` [N, 6, h, w] holds the map, share, speed and time.
        """
        seen = flattened(blend)
        contrast = seen - F.interpolate(pool(seen, CELL), scale_factor=CELL)
        unrest = change + distance(blend, fade)
        pixels = torch.cat([6 * contrast, 6 * gap[:, :3], 3 * unrest.sqrt()], 1)
        x = self.body(self.entry(feed(self, F.pixel_unshuffle(pixels, CELL), cues)))
        outputs = F.pixel_shuffle(planar(self.head(x)), CELL)
        favour, sharpen, hold, residual = outputs.split([1, 1, 1, 3], 1)

        shift = torch.sigmoid(torch.logit(share, 1e-4) + 2 * favour) - share
        made = blend + shift * gap + sharpen.clamp(min=-0.2) * (blend - smooth(blend))
        # Where the aligned keys agree, or one alone shows the spot, there is nothing to add.
        doubt = pool(gap.abs().mean(1, True) * share * (1 - share), CELL)
        residual = 0.05 * residual * resize(torch.tanh(200 * doubt), size_of(blend))
        if blend.shape[1] == 4:
            residual = F.pad(residual * blend[:, 3:], (0, 0, 0, 0, 0, 1))
        # Both keys are also alike where something fast passes between them. It must not fade.
        passing = resize((cues[:, 2:3] - 0.55).relu(), size_of(blend))
        held = torch.sigmoid(4 * hold - 2 - 100 * change) * (1 - 4 * passing).relu()
        return torch.lerp(made + residual, fade, held)
