"""IR-MAD: iteratively reweighted multivariate alteration detection (Nielsen, IEEE TIP 16(2), 2007).

It needs no training. Canonical correlation finds the band mixtures in which the two dates agree best,
whatever their calibration; where those mixtures still differ, the ground changed.

The published method splits every pair into changed and unchanged, even two copies of one image.
So a second, cautious fit says how much change is beyond doubt, and that limits what the first may mark.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.floating]

SLIP = 0.4
"""Pixels by which the cautious fit expects two dates to differ in position, even when aligned."""
FALSE_ALARMS = 1e-6
"""The share of an unchanged pair's pixels that Gaussian noise may push over the cautious threshold."""
REACH = 10
"""The plain fit marks at most this many pixels for each that the cautious one does."""
STEADY = 0.5
"""The share of the cautious threshold that the steadiest ground stays under, in a fit that can be trusted."""
STRAYS = 0.001
"""The share of pixels that the cautious fit may mark without that being a sign of more."""
TAIL_STEPS = 2048
"""To each unit of magnitude, in the table of weights."""


@dataclass(frozen=True)
class Transform:
    """Two dates' bands, stacked, to variates that are standard normal where nothing changed."""

    mean: Array
    to_variates: Array

    def magnitude(self, bands: Array) -> Array:
        """(2 x bands, pixels) to the length of each pixel's vector of variates."""
        variates = self.to_variates.astype(bands.dtype) @ (bands - self.mean.astype(bands.dtype))
        return np.asarray(np.sqrt(np.einsum("vp,vp->p", variates, variates)))


@dataclass(frozen=True)
class IRMAD:
    tests: list[tuple[Transform, float]]
    """A pixel changed if its magnitude under any transform passes that one's threshold."""

    def excess(self, bands: Array) -> Array:
        """Each pixel's magnitude as a multiple of the automatic threshold."""
        return np.asarray(np.max([transform.magnitude(bands) / limit for transform, limit in self.tests], axis=0))


def fit_irmad(bands: Array, steps: Array, likeness: Array) -> IRMAD:
    """Fit to a sample of both dates' bands (2 x bands, pixels).

    `steps` is each pixel's difference from a neighbour, and `likeness` how alike the dates' texture is around it.
    """
    count = len(bands) // 2
    slip_noise = SLIP**2 * steps @ steps.T / steps.shape[1]
    slip_noise[:count, count:] = slip_noise[count:, :count] = 0
    start = _most_alike(bands[:count], bands[count:])
    cautious, ceiling = _reweight(bands, start, slip_noise), float(np.sqrt(special.chdtri(count, FALSE_ALARMS)))

    # Where most of a scene is flooded or burned, the commonest difference is the change. The fit then takes the
    # ground that stayed as it was for odd, and is made again from that ground.
    steady = _steadiest(bands[:count], bands[count:], likeness)
    if np.median(cautious.magnitude(bands[:, steady > 0])) > STEADY * ceiling:
        start = steady
        cautious = _reweight(bands, start, slip_noise)
    magnitude = cautious.magnitude(bands)
    # Uncapped, a few extreme pixels, such as flames, would take the upper cluster for themselves.
    threshold = max(_two_means(np.minimum(magnitude, 3 * ceiling)), ceiling)
    certain = float(np.mean(magnitude > threshold)) - STRAYS
    if certain <= 0:
        return IRMAD([(cautious, threshold)])

    plain = _reweight(bands, start, np.zeros_like(slip_noise))
    magnitude = plain.magnitude(bands)
    limit = float(np.quantile(magnitude, max(1 - REACH * certain, 0)))
    return IRMAD([(cautious, threshold), (plain, max(_two_means(magnitude), limit, ceiling))])


def no_change_weights(bands: Array) -> Array:
    """How surely each pixel of both dates' bands (2 x bands, pixels) is unchanged, from 0 to 1."""
    count = len(bands) // 2
    rounding = np.diag(bands.var(axis=1) * 1e-3)
    transform = _reweight(bands, _most_alike(bands[:count], bands[count:]), rounding)
    return _chance_unchanged(count, transform.magnitude(bands)) + 1e-12


def _reweight(bands: Array, weights: Array, noise: Array, rounds: int = 50) -> Transform:
    """The paper's iteration, with the covariance `noise` added to the bands'."""
    count, correlations = len(bands) // 2, np.zeros(len(bands) // 2)
    # The weights favour small differences, and so understate the variance of Gaussian noise by this factor.
    shrinkage = 2 * special.betainc(count / 2 + 1, count / 2, 0.5)
    for _ in range(rounds):
        mean = (bands @ weights / weights.sum())[:, None]
        centred = bands - mean
        covariance = (centred * weights) @ centred.T / weights.sum() + noise
        first, second = _whitening(covariance[:count, :count]), _whitening(covariance[count:, count:])
        previous = correlations
        left, correlations, right = np.linalg.svd(first @ covariance[:count, count:] @ second.T)
        std = np.sqrt(np.maximum(2 * (1 - correlations), 1e-6) / shrinkage)
        transform = Transform(mean, np.hstack([left.T @ first, -right @ second]) / std[:, None])
        weights = _chance_unchanged(count, transform.magnitude(bands)) + 1e-12
        if np.abs(correlations - previous).max() < 1e-3:
            break
    return transform


def _chance_unchanged(count: int, magnitude: Array) -> Array:
    """The chi-squared tail, from a table: computed for each pixel, it would take most of the fit."""
    tail = _tail(count)
    return np.asarray(tail[np.fmin(magnitude * TAIL_STEPS + 0.5, len(tail) - 1).astype(np.intp)])


@cache
def _tail(count: int) -> Array:
    magnitudes = np.arange(0, np.sqrt(special.chdtri(count, 1e-15)), 1 / TAIL_STEPS)
    return np.asarray(special.chdtrc(count, magnitudes**2))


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


def _steadiest(before: Array, after: Array, likeness: Array) -> Array:
    """Starting weights: 1 for the pixels that kept both their texture and, most nearly, their values."""
    difference = (after - before) / (np.abs(after) + np.abs(before) + 1e-30)
    distance = np.where(likeness >= np.quantile(likeness, 0.6), np.square(difference).sum(axis=0), np.inf)
    nearest, near = np.quantile(distance, (0.02, 0.08), method="lower")
    return np.asarray((distance <= min(near, 9 * nearest)) * 1.0)  # short of the next cluster, if this one is small


def _whitening(covariance: Array) -> Array:
    """The map to uncorrelated unit variances. It drops what a constant or repeated band does not add."""
    std = np.sqrt(np.diag(covariance)) + 1e-30
    variances, directions = np.linalg.eigh(covariance / np.outer(std, std))
    scale = np.where(variances > 1e-8, np.maximum(variances, 1e-8) ** -0.5, 0)
    return np.asarray((directions * scale).T / std)


def _two_means(values: Array) -> float:
    """The boundary between two k-means clusters."""
    boundary = float(values.mean())
    for _ in range(50):
        high = values > boundary
        if not high.any() or high.all():
            break
        boundary = float(values[high].mean() + values[~high].mean()) / 2
    return boundary
