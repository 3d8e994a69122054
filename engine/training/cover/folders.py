"""Finding patches in EuroSAT, and in any set with a folder for each class."""

import zlib
from dataclasses import dataclass
from pathlib import Path

from ....errors import TerraDeltaError
from ..pictures import HOLD_OUT_EVERY, images_by_stem

SPLITS = ("train", "train", "train", "val", "test")
"""How a set without splits of its own is divided."""


@dataclass(frozen=True)
class Patch:
    path: Path
    labels: tuple[str, ...]
    radar: Path | None = None


def find_in_folders(dataset: Path, split: str) -> list[Patch]:
    if (dataset / "train").is_dir():
        if split not in ("train", "val") or (dataset / "val").is_dir():
            return _by_class(dataset / split)
        patches = enumerate(_by_class(dataset / "train"))
        return [patch for index, patch in patches if (index % HOLD_OUT_EVERY == 0) == (split == "val")]
    for place in (dataset, dataset.resolve().parent):
        if (place / "eurosat-train.txt").is_file():
            patches_by_stem = {patch.path.stem: patch for patch in _by_class(dataset) or _by_class(dataset / "rgb")}
            return [patches_by_stem[stem] for stem in _listed(place, split) if stem in patches_by_stem]
    # By its name alone, so that adding images never moves one to another split.
    return [p for p in _by_class(dataset) if SPLITS[zlib.crc32(p.path.name.encode()) % len(SPLITS)] == split]


def _listed(place: Path, split: str) -> list[str]:
    if not (listing := place / f"eurosat-{split}.txt").is_file():
        raise TerraDeltaError(f"{listing} is missing; choose the split train, val or test.")
    return [Path(name).stem for name in listing.read_text(encoding="utf-8-sig").split()]


def _by_class(root: Path) -> list[Patch]:
    folders = [folder for folder in sorted(root.glob("[!.]*")) if folder.is_dir()]
    return [Patch(path, (folder.name,)) for folder in folders for path in images_by_stem(folder).values()]
