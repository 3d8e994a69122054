"""What a training run began with, so that it resumes with nothing else, on whichever computer."""

from pathlib import Path

from ...models.catalog import Model
from ..job import LayerFile
from ..plan import digest
from ..runs.ownership import checksum
from .change.datasets import LAYOUTS
from .pictures import PICTURES

IMAGES = PICTURES | {".tif", ".tiff", ".jp2"}


def fingerprint(dataset: Path, footprints: Path | None, start: Model | None, out: Path) -> str:
    parent = start and start.card.sha256
    if footprints is None:
        return digest([parent, _listing(dataset.resolve(), out.resolve())])
    source = LayerFile.at(str(footprints))
    return digest([parent, _contents(dataset), _contents(Path(source.path)), source.layer or ""])


def _listing(folder: Path, out: Path) -> list[tuple[str, str]]:
    """The names and sizes of a set's images, which are too many to read; and its labels, which get corrected."""
    files = (file for pattern in ("*/*", "*/*/*") for file in folder.glob(pattern) if file.parent != out)
    images = (file for file in files if file.suffix.lower() in IMAGES and not file.name.startswith("."))
    return sorted((file.relative_to(folder).as_posix(), _mark(file)) for file in images)


def _mark(file: Path) -> str:
    return checksum(file) if file.parent.name in {layout[-1] for layout in LAYOUTS} else str(file.stat().st_size)


def _contents(file: Path) -> str:
    return checksum(file) if file.is_file() else file.name
