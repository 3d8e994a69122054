"""Knowing an export or a summary again among those in a GeoPackage, also after its run has moved."""

import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from ..job import LayerFile
from ..runs.record import Record
from ..runs.run import Run, read_record, way_to


@dataclass(frozen=True)
class Product:
    kind: str
    run: Run
    package: Path
    zones: LayerFile | None = None

    @property
    def label(self) -> str:
        """What its tables are listed under: its kind, checksums of the folder and of the run, and the way to that."""
        way = quote(os.fsencode(self._way_to(self.run.folder)))
        return f"{self.kind} {self._folder_key()} {self._run_key(self.run.record)} {way}"

    def likeness(self, label: str) -> tuple[bool, bool]:
        """Whether a listed product is of this run, and whether it came from this folder. Either makes it our own.

        A copy of a run has no claim to what the original wrote while that is still in its place.
        """
        _, folder_key, run_key, way = (*label.split(), "", "", "")[:4]  # an earlier format's label is shorter
        source = self.package.resolve().parent / os.fsdecode(unquote_to_bytes(way))
        record = read_record(source)
        is_copy = record and self._run_key(record) == run_key and not source.samefile(self.run.folder)
        return run_key == self._run_key(self.run.record) and not is_copy, folder_key == self._folder_key()

    def _folder_key(self) -> str:
        zones = [self.zones.name or (self.zones.path, self.zones.layer)] if self.zones else []
        return _checksum(str(self.run.folder.resolve()), *zones)

    def _run_key(self, record: Record) -> str:
        """Tuning and review leave it as it is."""
        zones = [self.zones.name or (self._way_to(Path(self.zones.path)), self.zones.layer)] if self.zones else []
        return _checksum(record.finished, record.timings, *zones)

    def _way_to(self, path: Path) -> str:
        with suppress(ValueError):  # on another drive
            return way_to(path, self.package.resolve().parent)
        return str(path.resolve())


def _checksum(*values: object) -> str:
    return f"{zlib.crc32(ascii(values).encode()):08x}"
