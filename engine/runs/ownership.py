"""Which files in a folder a run wrote, and whether the analyst has edited them since."""

import sqlite3
import zlib
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath

from .commit import lies_inside
from .files import ESSENTIAL, RECORD, SIDECARS
from .record import Record
from .run import read_record

EDITED = "edited"
"""Stands for the checksum of a file that was edited before it had one."""
SQLITE_HEADER = 100
"""Bytes that change when QGIS merely opens a GeoPackage."""
COPYING_TIME = 60
"""Seconds by which copying a run may set its files' times apart."""


def owned_files(folder: Path) -> dict[str, str]:
    """The checksum that each had when it was written, for those that are still there, the record first.

    A run inside the run, such as a date's land cover, speaks for its own files.
    """
    if (record := read_record(folder)) is None:
        return {}
    owned = {RECORD: ""}
    for name, written in record.files.items():
        if name == RECORD or not (folder / name).is_file() or not lies_inside(folder, name):
            continue
        if is_record(name):
            inner = PurePosixPath(name).parent
            owned |= {str(inner / own): state for own, state in owned_files(folder / inner).items()}
        elif name not in owned:
            owned[name] = written or (EDITED if _seems_edited(folder, name, record) else checksum(folder / name))
    return owned


def is_record(name: str) -> bool:
    return PurePosixPath(name).name == RECORD


def is_edited(file: Path, written: str) -> bool:
    return not is_record(file.name) and checksum(file) != written


def was_edited(folder: Path, name: str, record: Record) -> bool:
    written = record.files.get(name)
    return is_edited(folder / name, written) if written else _seems_edited(folder, name, record)


def files_in(scratch: Path) -> list[str]:
    """Without their sidecars."""
    names = {path.relative_to(scratch).as_posix() for path in scratch.rglob("*") if path.is_file()}
    return sorted(names - {name + suffix for name in names for suffix in SIDECARS})


def checksum(file: Path) -> str:
    """Of a GeoPackage, it includes the edits that an open QGIS still holds in its log."""
    is_database, log = file.suffix == ".gpkg", Path(f"{file}-wal")
    crc = 0
    for part in (file, log) if is_database and log.exists() else (file,):
        with part.open("rb") as content:
            content.seek(SQLITE_HEADER if is_database else 0)
            while chunk := content.read(2**20):
                crc = zlib.crc32(chunk, crc)
    return f"crc32:{crc:08x}"


def _seems_edited(folder: Path, name: str, record: Record) -> bool:
    """Runs before format 3 have no checksums, so times must tell."""
    file = folder / name
    if file.suffix != ".gpkg":
        later_by = file.stat().st_mtime - (folder / RECORD).stat().st_mtime
        return name in ESSENTIAL[record.plan.kind] and later_by > COPYING_TIME
    written = datetime.fromisoformat(record.outlined or record.finished) + timedelta(seconds=1)
    try:
        with closing(sqlite3.connect(file)) as package:
            (stamp,) = package.execute("SELECT max(last_change) FROM gpkg_contents").fetchone()
        return datetime.fromisoformat(stamp) > written
    except (sqlite3.DatabaseError, ValueError, TypeError):
        return True
