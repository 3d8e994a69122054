"""The paper's loss."""

import torch
from torch import Tensor
from torch.nn import functional


def change_loss(logits: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """Equation 8: cross-entropy plus Lovász-softmax. truth counts only where known; all have one shape."""
    places = known.flatten().nonzero()[:, 0]
    logits, truth = (part.float().flatten().index_select(0, places) for part in (logits, truth))
    if not len(places):
        return logits.sum()
    return functional.binary_cross_entropy_with_logits(logits, truth) + lovasz_softmax(logits.sigmoid(), truth)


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
