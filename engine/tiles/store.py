"""The finished tiles of a plan, by key, so that they may come in any order and a run can resume."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...errors import TerraDeltaError
from .packing import PackedTile, Part
from .tiling import Key

MOST_EARLY = 16
"""Tiles that came before their turn and wait in memory. Any more are read back."""


class TileStore:
    """It stays locked while open, which keeps a second run out of the folder.

    It commits once a second and no sooner, since each commit waits for the disk.
    """

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, timeout=0)
        self._committed = time.monotonic()
        try:
            self._database.executescript(
                """PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE;
                CREATE TABLE IF NOT EXISTS plan (asked, planned);
                CREATE TABLE IF NOT EXISTS part (
                    row, col, down, across, channels, width, levels, PRIMARY KEY (row, col, down, across));"""
            )
        except sqlite3.Error as error:
            self._database.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise TerraDeltaError(
                    "Another run is writing to this folder; wait for it, or choose another."
                ) from error
            raise

    @classmethod
    def open(cls, path: Path) -> "TileStore":
        """A store that a crash has torn is worth nothing, and gives way to an empty one."""
        try:
            return cls(path)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                raise
        path.unlink()
        return cls(path)

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM part WHERE down = 0 AND across = 0").fetchone()[0])

    def __contains__(self, key: Key) -> bool:
        query = "SELECT 1 FROM part WHERE row = ? AND col = ? AND down = 0 AND across = 0"
        return bool(self._database.execute(query, key).fetchone())

    @property
    def plan_keys(self) -> tuple[str, str]:
        """Those of the plan that the tiles belong to."""
        return self._database.execute("SELECT asked, planned FROM plan").fetchone() or ("", "")

    def restart(self, asked: str, planned: str) -> None:
        self._database.execute("DELETE FROM part")
        self._database.execute("DELETE FROM plan")
        self._database.execute("INSERT INTO plan VALUES (?, ?)", (asked, planned))

    def in_order(
        self, keys: Iterable[Key], fresh: Iterator[tuple[Key, PackedTile]]
    ) -> Iterator[tuple[Key, PackedTile]]:
        """The tiles of `keys`. `fresh` brings those that are not here yet, in any order."""
        early: dict[Key, PackedTile] = {}
        for key in keys:
            tile = early.pop(key, None) or self._get(key)
            while tile is None:
                arrived, other = next(fresh)
                self._put(arrived, other)
                if arrived == key:
                    tile = other
                elif len(early) < MOST_EARLY:
                    early[arrived] = other
            yield key, tile

    def _get(self, key: Key) -> PackedTile | None:
        query = "SELECT down, across, channels, width, levels FROM part WHERE row = ? AND col = ?"
        tile = {(down, across): Part(*stored) for down, across, *stored in self._database.execute(query, key)}
        return tile if (0, 0) in tile else None

    def _put(self, key: Key, tile: PackedTile) -> None:
        """The part in its own block goes last, so that a tile which a full disk cuts short does not count."""
        rows = [(*key, *step, part.channels, part.width, part.compressed) for step, part in tile.items()]
        self._database.executemany("REPLACE INTO part VALUES (?, ?, ?, ?, ?, ?, ?)", sorted(rows, reverse=True))
        if time.monotonic() - self._committed > 1:
            self.commit()

    def commit(self) -> None:
        self._database.commit()
        self._committed = time.monotonic()

    def close(self) -> None:
        self._database.close()
