"""IR-MAD behind the same interface as the networks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...models.irmad import fit_irmad
from ..imagery.pair import Samples
from .runtime import CORES

SAMPLE_PIXELS = 100_000


class IrmadRuntime:
    """Fitted once to a sample, so that tiles need nothing from each other."""

    description = "CPU (NumPy)"
    batch = 1
    threads = min(CORES, 8)

    def __init__(self, samples: Samples) -> None:
        shared = [np.concatenate([a.values, b.values])[:, a.valid & b.valid] for a, b in samples]
        bands = np.concatenate(shared, axis=1)
        chosen = np.random.default_rng(0).permutation(bands.shape[1])[:SAMPLE_PIXELS]
        before, after = np.split(bands[:, chosen], 2)
        self._model = fit_irmad(before, after)

    def __call__(self, before: NDArray[Any], after: NDArray[Any]) -> NDArray[np.float32]:
        tiles = np.concatenate([before, after], axis=1, dtype=np.float32)
        scores = [self._model.probability(tile.reshape(len(tile), -1)).reshape(tile.shape[1:]) for tile in tiles]
        return np.array(scores, np.float32)
