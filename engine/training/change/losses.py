"""The paper's loss."""

import torch
from torch import Tensor
from torch.nn import functional

from .sample import Sample

REACH = 3
"""Half the width of the widest gap, and of a rim, in pixels."""
UNCHANGED_WEIGHT = 0.15
"""In the loss of each date's buildings, which matter most where they changed."""


def change_loss(logits: Tensor, truth: Tensor, known: Tensor, gap_weight: float = 1) -> Tensor:
    """Equation 8: cross-entropy plus Lovász-softmax. truth counts only where known; all have one shape.

    The narrow gaps between changes weigh `gap_weight` times as much in the cross-entropy, which keeps neighbours apart.
    """
    weights = known * (1 + (gap_weight - 1) * gaps(truth)) if gap_weight != 1 else known
    thinned = (..., slice(None, None, 2), slice(None, None, 2))  # the sort is slow, and a quarter tells it as much
    places = known[thinned].flatten().nonzero()[:, 0]
    sample, sample_truth = (part[thinned].float().flatten().index_select(0, places) for part in (logits, truth))
    overlap = lovasz_softmax(sample.sigmoid(), sample_truth) if len(places) else 0
    return cross_entropy(logits, truth, weights) + overlap


def buildings_loss(logits: Tensor, sample: Sample) -> Tensor:
    """How badly the logits of each date's buildings, a cell for every few pixels, miss those that are mapped."""
    cell, masks = sample.truth.shape[-1] // logits.shape[-1], (sample.buildings, sample.mapped, sample.truth)
    buildings, mapped, changed = (functional.avg_pool2d(mask.float(), cell) for mask in masks)
    return cross_entropy(logits, buildings, (mapped == 1) * (changed + UNCHANGED_WEIGHT))


def cross_entropy(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean, or 0 if nothing has weight."""
    losses = functional.binary_cross_entropy_with_logits(logits.float(), truth.float(), reduction="none")
    weights = weights.expand_as(losses)
    return (losses * weights).sum() / weights.sum().clamp(min=1)


def gaps(truth: Tensor) -> Tensor:
    """What a morphological closing adds to the masks (..., height, width)."""
    return ~_grown(~_grown(truth)) & ~truth


def rims(truth: Tensor) -> Tensor:
    """What lies within REACH of the masks' edges, on either side."""
    return _grown(truth) & _grown(~truth)


def _grown(mask: Tensor) -> Tensor:
    for axis in (-1, -2) * REACH:
        grown, length = mask.clone(), mask.shape[axis] - 1
        grown.narrow(axis, 1, length).logical_or_(mask.narrow(axis, 0, length))
        grown.narrow(axis, 0, length).logical_or_(mask.narrow(axis, 1, length))
        mask = grown
    return mask


def lovasz_softmax(probability: Tensor, truth: Tensor) -> Tensor:
    """The Lovász extension of 1 - IoU (Berman et al., 2018), averaged over the classes present.

    With two classes a pixel's error is the same for both, so one sort serves them.
    """
    errors, order = (truth - probability).abs().sort(descending=True)
    members = torch.stack([truth[order], 1 - truth[order]])
    sizes = members.sum(1, keepdim=True)
    jaccard = 1 - (sizes - members.cumsum(1)) / (sizes + (1 - members).cumsum(1))
    steps = jaccard.diff(dim=1, prepend=torch.zeros_like(sizes))
    present = sizes[:, 0] > 0
    return ((steps * errors).sum(1) * present).sum() / present.sum()
