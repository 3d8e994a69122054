"""Turning a set of changed buildings into one of changed sites, for a model that outlines land."""

from dataclasses import replace

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from .examples import Example

YARD, GAP, SURROUNDINGS = 3, 9, 16
"""In pixels of about 1 m: the ground that goes with a building, half the widest gap within a site, and its fringe."""


def halved(example: Example) -> Example:
    """With pixels twice the size."""
    dates = (functional.avg_pool2d(date.float(), 2).to(date.dtype) for date in (example.before, example.after))
    masks = (functional.avg_pool2d(mask[None].float(), 2)[0] >= 0.5 for mask in (example.truth, example.known))
    return Example(*dates, *masks)


def as_sites(example: Example) -> Example:
    """Buildings that stand together become one change, with the yards and streets between them.

    Nobody labelled the new roads and cleared ground, so a site's fringe is unknown, as is whatever turned much
    lighter or darker.
    """
    buildings = example.truth.numpy()
    sites = ~_near(~_near(buildings, GAP), GAP - YARD)
    before, after = (_lightness(date) for date in (example.before, example.after))
    doubtful = _near(buildings, SURROUNDINGS) | (np.abs(after - before) > 1)
    return replace(example, truth=torch.from_numpy(sites), known=example.known & torch.from_numpy(sites | ~doubtful))


def _near(mask: NDArray[np.bool_], distance: float) -> NDArray[np.bool_]:
    return np.asarray(cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5) <= distance)


def _lightness(date: torch.Tensor) -> NDArray[np.float32]:
    """In standard deviations, averaged over a few metres."""
    grey = date.float().mean(0)
    return np.asarray(cv2.blur(((grey - grey.mean()) / (grey.std() + 1e-6)).numpy(), (9, 9)))
