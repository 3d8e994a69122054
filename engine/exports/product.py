"""Knowing an export or a summary again among those in a GeoPackage, also after its run has moved."""

import operator
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ..job import LayerFile
from ..runs.run import Run, way_to


@dataclass(frozen=True)
class Product:
    kind: str
    run: Run
    package: Path
    zones: LayerFile | None = None

    @property
    def label(self) -> str:
        """What its tables are listed under: its kind, checksums of the folder and the run, and the folder's traces."""
        return " ".join([self.kind, self._folder_key(), self._run_key(), *self._traces()])

    def likeness(self, label: str) -> tuple[bool, bool]:
        """Whether a listed product is of this run, and whether it came from this folder. Either makes it our own.

        A copy of a run has the original's record, so a trace of the folder must agree too.
        """
        _, folder_key, run_key, *traces = (*label.split(), "", "")  # an earlier format's label is shorter
        is_same_path = folder_key == self._folder_key()
        is_traced = is_same_path or any(map(operator.eq, traces, self._traces()))
        return is_traced and run_key == self._run_key(), is_same_path

    def _traces(self) -> list[str]:
        """The way to the run, which lasts if the GeoPackage goes along; and its inode, which lasts on one disk."""
        way, inode = quote(os.fsencode(self._way_to(self.run.folder))), self.run.folder.stat().st_ino
        return [way, str(inode)] if inode else [way]

    def _folder_key(self) -> str:
        zones = [self.zones.name or (self.zones.path, self.zones.layer)] if self.zones else []
        return _checksum(str(self.run.folder.resolve()), *zones)

    def _run_key(self) -> str:
        """Tuning and review leave it as it is."""
        zones = [self.zones.name or (self._way_to(Path(self.zones.path)), self.zones.layer)] if self.zones else []
        return _checksum(self.run.record.finished, self.run.record.timings, *zones)

    def _way_to(self, path: Path) -> str:
        with suppress(ValueError):  # on another drive
            return way_to(path, self.package.resolve().parent)
        return str(path.resolve())


def _checksum(*values: object) -> str:
    return f"{zlib.crc32(ascii(values).encode()):08x}"
