"""IR-MAD: iteratively reweighted multivariate alteration detection (Nielsen, IEEE TIP 16(2), 2007).

It needs no training. Canonical correlation finds the band mixtures in which the two dates agree best,
whatever their calibration; where those mixtures still differ, the ground changed.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.floating]

SLIP = 0.4
"""Pixels by which two dates are expected to differ in position, even when aligned."""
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


def fit_irmad(bands: Array, steps: Array, rounds: int = 50) -> IRMAD:
    """Fit to a sample of both dates' bands (2 x bands, pixels), and each pixel's difference from a neighbour.

    A departure from the paper: each date is given the noise that slipping by part of a pixel would
    cause. Without it the reweighting closes in on the few pixels that agree exactly, and in two
    copies of one image, rounding and resampling stand out as change.
    """
    count = len(bands) // 2
    noise = SLIP**2 * steps @ steps.T / steps.shape[1]
    noise[:count, count:] = noise[count:, :count] = 0
    weights, correlations = _most_alike(bands[:count], bands[count:]), np.zeros(count)
    # The weights favour small differences, and so understate the variance of Gaussian noise by this factor.
    shrinkage = 2 * special.betainc(count / 2 + 1, count / 2, 0.5)
    for _ in range(rounds):
        mean = (bands @ weights / weights.sum())[:, None]
        centred = bands - mean
        covariance = (centred * weights) @ centred.T / weights.sum() + noise
        first, second = _whitening(covariance[:count, :count]), _whitening(covariance[count:, count:])
        previous = correlations
        left, correlations, right = np.linalg.svd(first @ covariance[:count, count:] @ second.T)
        spread = np.sqrt(np.maximum(2 * (1 - correlations), 1e-6) / shrinkage)
        model = IRMAD(mean, np.hstack([left.T @ first, -right @ second]) / spread[:, None])
        weights = special.chdtrc(count, model.magnitude(bands) ** 2) + 1e-12  # the chance of being unchanged
        if np.abs(correlations - previous).max() < 1e-3:
            break

    return replace(model, threshold=_threshold(model.magnitude(bands), count))


def _most_alike(before: Array, after: Array) -> Array:
    """Starting weights: 1 for the half of the pixels whose difference is nearest the commonest one.

    From equal weights, as in the paper, a change that covers a third of the scene is taken for normal variation.
    """
    before, after = (date / (np.mean(np.abs(date), axis=1, keepdims=True) + 1e-30) for date in (before, after))
    difference = after - before
    weights = np.ones(difference.shape[1])
    for _ in range(10):
        distance = np.square(difference - np.median(difference[:, weights > 0], axis=1, keepdims=True)).sum(axis=0)
        weights = (distance <= np.median(distance)) * 1.0
    return weights


def _whitening(covariance: Array) -> Array:
    """The map to uncorrelated unit variances. It drops what a constant or repeated band does not add."""
    spread = np.sqrt(np.diag(covariance)) + 1e-30
    variances, directions = np.linalg.eigh(covariance / np.outer(spread, spread))
    scale = np.where(variances > 1e-8, np.maximum(variances, 1e-8) ** -0.5, 0)
    return np.asarray((directions * scale).T / spread)


def _threshold(magnitude: Array, bands: int) -> float:
    """The boundary between two k-means clusters, but never inside the noise: two can be found in anything."""
    noise_ceiling = float(np.sqrt(special.chdtri(bands, FALSE_ALARMS)))
    # Uncapped, a few extreme pixels, such as flames, would take the upper cluster for themselves.
    magnitude = np.minimum(magnitude, 3 * noise_ceiling)
    boundary = float(magnitude.mean())
    for _ in range(50):
        high = magnitude > boundary
        if not high.any() or high.all():
            break
        boundary = float(magnitude[high].mean() + magnitude[~high].mean()) / 2
    return max(boundary, noise_ceiling)
