"""Finding labelled pairs in the folder layouts that the public sets come in."""

from dataclasses import dataclass
from pathlib import Path

from ....errors import TerraDeltaError
from ..labels import Mask, read_label
from ..pictures import HOLD_OUT_EVERY, images_by_stem

LAYOUTS = (("A", "B", "label"), ("time1", "time2", "label"), ("A", "B", "OUT"))
"""A split's folders of earlier dates, later dates and masks in LEVIR-CD, CLCD and CDD."""


@dataclass(frozen=True)
class LabelledPair:
    before: Path
    after: Path
    label: Path

    @property
    def name(self) -> str:
        return self.before.parent.name if self.before.is_dir() else self.label.stem

    def labels(self, *shapes: tuple[int, ...]) -> tuple[Mask, Mask]:
        """What changed, and where that is known. The mask must have its dates' `shapes`."""
        changed, known = read_label(self.label)
        if any(shape != changed.shape for shape in shapes):
            raise TerraDeltaError(f"{self.label} and its dates differ in size; make them the same.")
        return changed, known

    def truth(self, *shapes: tuple[int, ...]) -> Mask:
        return self.labels(*shapes)[0]


def find_pairs(dataset: Path, split: str) -> list[LabelledPair]:
    if split in ("train", "val") and not _listed(dataset, "val"):
        pairs = _listed(dataset, "train")
        held_out = pairs[::HOLD_OUT_EVERY] if len(pairs) > 1 else []
        pairs = held_out if split == "val" else [pair for pair in pairs if pair not in held_out]
    else:
        pairs = _listed(dataset, split)
    if not pairs:
        raise TerraDeltaError(f"{dataset} has no {split} pairs; it needs folders such as {split}/A, B and label.")
    return pairs


def _listed(dataset: Path, split: str) -> list[LabelledPair]:
    if (cities := dataset / "images" / f"{split}.txt").is_file():  # OSCD
        names = cities.read_text(encoding="utf-8-sig").replace(",", " ").split()
        images, masks = dataset / "images", dataset / "labels"
        return [LabelledPair(images / n / "imgs_1", images / n / "imgs_2", masks / n / "cm/cm.png") for n in names]
    for layout in LAYOUTS:
        folders = [dataset / split / name for name in layout]
        if all(folder.is_dir() for folder in folders):
            before, after, labels = map(images_by_stem, folders)
            if odd := (before.keys() ^ after.keys()) | (before.keys() ^ labels.keys()):
                raise TerraDeltaError(f"{min(odd)} is not in all three folders of {dataset / split}; add or remove it.")
            return [LabelledPair(before[stem], after[stem], labels[stem]) for stem in sorted(before)]
    return []


def region_folders(dataset: Path) -> list[Path]:
    """The regions of a set of footprints, each with the folders image and label. The set may itself be one."""
    folders = [dataset, *sorted(dataset.iterdir())] if dataset.is_dir() else []
    return [folder for folder in folders if (folder / "image").is_dir() and (folder / "label").is_dir()]
