"""Moving the edges of class scores onto the edges in an image (He, Sun and Tang, 2010)."""

import numpy as np

from .base import Maps
from .filters import mean_around


def guided_filter(maps: Maps, guide: Maps, radius: int, faintest: float = 0.03) -> Maps:
    """Around each pixel, each map (channels, height, width) is fitted as a linear function of the guide's bands.

    An edge in the guide that is under `faintest` has little pull.
    """

    def mean(values: Maps) -> Maps:
        return mean_around(values, 2 * radius + 1)

    guide_mean, maps_mean = mean(guide), mean(maps)
    covariance = mean(guide[:, None] * guide) - guide_mean[:, None] * guide_mean
    inverse = _inverse(covariance + faintest**2 * np.eye(len(guide), dtype=np.float32)[..., None, None])
    slopes = np.einsum("abhw,cbhw->cahw", inverse, mean(maps[:, None] * guide) - maps_mean[:, None] * guide_mean)
    intercepts = maps_mean - (slopes * guide_mean).sum(1)
    return np.asarray((mean(slopes) * guide).sum(1) + mean(intercepts))


def _inverse(matrices: Maps) -> Maps:
    """Of each pixel's positive definite matrix (n, n, height, width), by Gauss-Jordan elimination on all at once."""
    size = len(matrices)
    identity = np.broadcast_to(np.eye(size, dtype=np.float32)[..., None, None], matrices.shape)
    rows = np.concatenate([matrices, identity], axis=1)
    for pivot in range(size):
        scaled = rows[pivot] / rows[pivot, pivot]
        rows -= rows[:, pivot, None] * scaled
        rows[pivot] = scaled
    return rows[:, size:]
