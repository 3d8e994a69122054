"""Every classifier by name."""

from collections.abc import Callable
from functools import partial
from itertools import product

from torch import nn

from ...errors import TerraDeltaError
from .blocks import ATTENTIONS
from .classifier import Classifier
from .kbranch import kbranch
from .scaled import SIZES, efficientnet, wrn
from .stock import stock
from .tokens import mixer, vit

FULL_SIZE = 120
"""Side of a BigEarthNet patch, and of the input to all but the compound-scaled families."""
SCALED: dict[str, Callable[..., tuple[nn.Module, nn.Module]]] = {"wrn": wrn, "efficientnet": efficientnet}
VITS = {f"vit-{patch}": partial(vit, patch=patch, layers=8, heads=4) for patch in (6, 12, 20, 30, 40)} | {
    "vitm-20": partial(vit, patch=20, layers=12, heads=10)
}
MIXERS = {
    "mlpmixer": partial(mixer, patch=12, width=128, layers=4, token_width=64, channel_width=200),
    "mlpmixer-tiny": partial(mixer, patch=6, width=30, layers=2, token_width=12, channel_width=50),
}
STOCK = (
    "vgg16", "vgg19", "resnet18", "resnet50", "resnet50-ghost", "resnet101", "resnet152",
    "densenet121", "densenet169", "densenet201",
)  # fmt: skip
VARIANTS = {
    "-".join(filter(None, (family, f"b{level}", attention, ghost))): (family, level, attention, bool(ghost))
    for family, level, attention, ghost in product(SCALED, range(len(SIZES)), ("", *ATTENTIONS), ("", "ghost"))
    if attention or family == "wrn"
}
NAMES = (*VARIANTS, *VITS, *MIXERS, "kbranch", *STOCK)


def check_name(name: str) -> None:
    if name not in NAMES:
        raise TerraDeltaError(
            "This TerraDelta has no classifier {name}; see docs/land-cover.md for the names.", name=name
        )


def build_classifier(
    name: str, bands: list[str], classes: int, size: int | None = None, imagenet: bool = False, **options: int
) -> Classifier:
    """`size` replaces the paper's input size. Only the stock networks have ImageNet weights."""
    check_name(name)
    count = len(bands)
    if name in VARIANTS:
        family, level, attention, ghost = VARIANTS[name]
        parts = SCALED[family](count, classes, level, ATTENTIONS.get(attention, nn.Identity), ghost, **options)
        return Classifier(*parts, count, size or SIZES[level])
    size = size or FULL_SIZE
    if name in STOCK:
        parts = stock(name.removesuffix("-ghost"), count, classes, name.endswith("-ghost"), imagenet)
    else:
        parts = kbranch(bands, classes, size) if name == "kbranch" else (VITS | MIXERS)[name](count, classes, size)
    return Classifier(*parts, count, size, pooled=name not in ("kbranch", *VITS))
