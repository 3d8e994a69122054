"""What travels between a job and its workers, as bytes that Dask need not look into.

Shapely pickles one geometry at a time, which takes several times as long as one array of WKB.
"""

import pickle  # nosec B403
from io import BytesIO
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

Parcel = tuple[bytes, bytes]
"""A pickle, and the geometries that it refers to by number."""


class _Packer(pickle.Pickler):
    def __init__(self, file: BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.shapes: list[shapely.Geometry] = []

    def persistent_id(self, part: Any) -> int | None:
        if not isinstance(part, shapely.Geometry):
            return None
        self.shapes.append(part)
        return len(self.shapes) - 1


class _Unpacker(pickle.Unpickler):
    def __init__(self, content: bytes, shapes: NDArray[Any]) -> None:
        super().__init__(BytesIO(content))
        self._shapes = shapes

    def persistent_load(self, number: int) -> shapely.Geometry:
        return self._shapes[number]


def pack(content: Any) -> Parcel:
    packer = _Packer(file := BytesIO())
    packer.dump(content)
    return file.getvalue(), pickle.dumps(shapely.to_wkb(packer.shapes).tolist())


def unpack(parcel: Parcel) -> Any:
    """Only for parcels from the job's own cluster, which is trusted as Dask trusts it."""
    content, outlines = parcel
    return _Unpacker(content, shapely.from_wkb(np.array(pickle.loads(outlines), object))).load()  # nosec B301
