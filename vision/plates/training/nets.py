"""The networks' shapes. All take uint8 RGB pictures, rows by columns by 3, in a batch."""

import torch
from torch import Tensor, nn

from vision.plates.alphabet import ALPHABET, COLORS, STYLES
from vision.plates.geometry import UNIT_QUAD, VERIFIER_WINDOW

FEATURES = 160
Size = int | tuple[int, int]


def _conv(
    inputs: int, outputs: int, size: Size = 3, stride: Size = 1, **options: Size
) -> nn.Module:
    options.setdefault("padding", options.get("dilation", 1))
    convolution = nn.Conv2d(inputs, outputs, size, stride, bias=False, **options)  # type: ignore[arg-type]
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=0.03), nn.ReLU(inplace=True))


def _standardize(pictures: Tensor) -> Tensor:
    """Take out exposure and contrast, without blowing up the noise of a flat window."""
    pixels = pictures.float()
    pixels = pixels - pixels.mean((1, 2, 3), keepdim=True)
    spread = (pixels * pixels).mean((1, 2, 3), keepdim=True).sqrt()
    return (pixels / (spread + 4)).permute(0, 3, 1, 2)


class Locator(nn.Module):
    """For each cell of 8 by 8 pixels: the logit of a plate's centre, and that plate's shape."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _conv(3, 16, 4, 2),
            _conv(16, 16, 3, 2),
            _conv(16, 32, 3, 2),
            _conv(32, 32),
            _conv(32, 32, (1, 3), padding=(0, 2), dilation=(1, 2)),
            _conv(32, 32),
        )
        self.head = nn.Conv2d(32, 5, 1)

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        return (self.head(self.layers(pictures.permute(0, 3, 1, 2).float())),)


class Verifier(nn.Module):
    """Logits of plate, two rows, style and colour, and the layout in the window's own frame."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _conv(3, 16, 4, 2),
            _conv(16, 32, 3, 2),
            _conv(32, 32),
            _conv(32, 64, 3, 2),
            _conv(64, 64),
            _conv(64, 64),
            _conv(64, 64, 3, 2),
            _conv(64, 192, (VERIFIER_WINDOW.height // 16, VERIFIER_WINDOW.width // 16), padding=0),
            _conv(192, 192, 1, padding=0),
        )
        self.sizes = [1, 1, len(STYLES), len(COLORS), 3 * 4 * 2]
        self.head = nn.Linear(192, sum(self.sizes))

    def forward(self, windows: Tensor) -> tuple[Tensor, ...]:
        hidden = self.layers(_standardize(windows)).flatten(1)
        # Half precision would round the corners to a few tenths of a pixel.
        with torch.autocast("cpu", enabled=False):
            plate, two_rows, styles, colors, offsets = self.head(hidden.float()).split(
                self.sizes, 1
            )
        layouts = (
            offsets.view(-1, 3, 4, 2) * torch.tensor([0.05, 0.25]) + torch.tensor(UNIT_QUAD).float()
        )
        return plate[:, 0], two_rows[:, 0], styles, colors, layouts


class Strokes(nn.Module):
    """Features of every fourth column of a row, each seeing about two characters."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _conv(3, 32, 4, 2),
            _conv(32, 32),
            _conv(32, 64, 3, 2),
            _conv(64, 64),
            _conv(64, 96, 3, (2, 1)),
            _conv(96, FEATURES, (4, 1), padding=0),
        )

    def forward(self, rows: Tensor) -> tuple[Tensor]:
        return (self.layers(_standardize(rows)),)


class Line(nn.Module):
    """From a row's features: CTC logits for each column, and the logit of its being a plate's."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            _conv(FEATURES, FEATURES, (1, 3), padding=(0, reach), dilation=(1, reach))
            for reach in (1, 3, 7)
        )
        self.head = nn.Conv2d(FEATURES, len(ALPHABET) + 1, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        for layer in self.layers:
            features = features + layer(features)
        logits = self.head(features)[:, :, 0].transpose(1, 2).float()
        return logits[..., :-1], logits[..., -1].mean(1)


class Reader(nn.Module):
    """`Strokes` and `Line` train as one. A head that sees no context keeps the features sharp."""

    def __init__(self) -> None:
        super().__init__()
        self.strokes, self.line = Strokes(), Line()
        self.head = nn.Conv2d(FEATURES, len(ALPHABET), 1)

    def forward(self, rows: Tensor) -> tuple[Tensor, ...]:
        (features,) = self.strokes(rows)
        return *self.line(features), self.head(features)[:, :, 0].float()
