"""IR-MAD: iteratively reweighted multivariate alteration detection (Nielsen, IEEE TIP 16(2), 2007).

It needs no training. Canonical correlation finds the band mixtures in which the two dates agree best,
whatever their calibration; where those mixtures still differ, the ground changed.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.floating]

LEAST_VARIANCE = 1e-3
"""Of a variate, against 1 for the scene. Without it, rounding would be change in two copies of one image."""
FALSE_ALARMS = 1e-6
"""The share of an unchanged pair's pixels that Gaussian noise may push over the threshold."""


@dataclass(frozen=True)
class IRMAD:
    """A fitted transform: two dates' bands, stacked, to variates that are standard normal where nothing changed."""

    mean: Array
    to_variates: Array
    threshold: float = 1.0

    def magnitude(self, bands: Array) -> Array:
        """(2 x bands, pixels) to the length of each pixel's vector of variates."""
        variates = self.to_variates.astype(bands.dtype) @ (bands - self.mean.astype(bands.dtype))
        return np.asarray(np.sqrt(np.einsum("vp,vp->p", variates, variates)))

    def probability(self, bands: Array) -> Array:
        """A score in 0..1 that passes one half at the automatic threshold. It is not calibrated."""
        return np.asarray(1 - 1 / (1 + np.square(np.square(self.magnitude(bands) / self.threshold))))


def fit_irmad(before: Array, after: Array, rounds: int = 50) -> IRMAD:
    """Fit to a sample of both dates, (bands, pixels) each."""
    bands, count = np.concatenate([before, after]).astype(np.float64), len(before)
    weights, correlations = np.ones(bands.shape[1]), np.zeros(count)
    for _ in range(rounds):
        mean = (bands @ weights / weights.sum())[:, None]
        centred = bands - mean
        covariance = (centred * weights) @ centred.T / weights.sum()
        first, second = _whitening(covariance[:count, :count]), _whitening(covariance[count:, count:])
        previous = correlations
        left, correlations, right = np.linalg.svd(first @ covariance[:count, count:] @ second.T)
        spread = np.sqrt(np.maximum(2 * (1 - correlations), LEAST_VARIANCE))
        model = IRMAD(mean, np.hstack([left.T @ first, -right @ second]) / spread[:, None])
        magnitude = model.magnitude(bands)
        weights = special.chdtrc(count, magnitude**2) + 1e-12  # how likely each pixel is to be unchanged
        if np.abs(correlations - previous).max() < 1e-3:
            break

    # Two clusters can be found in anything, so the split must also stand clear of the pair's own noise.
    typical, extreme = np.sqrt(special.chdtri(count, [0.5, FALSE_ALARMS]))
    noise_ceiling = extreme * max(np.median(magnitude) / typical, 1)
    return replace(model, threshold=float(max(_split(magnitude), noise_ceiling)))


def _whitening(covariance: Array) -> Array:
    """The map to uncorrelated unit variances. It drops what a constant or repeated band does not add."""
    spread = np.sqrt(np.diag(covariance)) + 1e-30
    variances, directions = np.linalg.eigh(covariance / np.outer(spread, spread))
    scale = np.where(variances > 1e-8, np.maximum(variances, 1e-8) ** -0.5, 0)
    return np.asarray((directions * scale).T / spread)


def _split(values: Array) -> float:
    """The boundary between two k-means clusters."""
    boundary = float(values.mean())
    for _ in range(50):
        high = values > boundary
        if not high.any() or high.all():
            break
        boundary = float(values[high].mean() + values[~high].mean()) / 2
    return boundary
