"""A building is rebuilt as a whole or not at all, or its outline would be cut where the verdict wavers."""

import cv2
import numpy as np

from .base import Maps

FOUND = 0.3
"""The probability from which pixels belong to a building."""
CELL = 4
"""Pixels along the side of a cell whose kinds are the same."""


def settle_rebuilt(maps: Maps) -> None:
    """In one tile's probability and its shares of built, demolished and rebuilt, by each building's majority."""
    probability, built, demolished, rebuilt = maps[:, ::CELL, ::CELL]
    votes = (probability >= FOUND) & (rebuilt > np.maximum(built, demolished))
    if not votes.any():
        return
    count, buildings = cv2.connectedComponents((maps[0] >= FOUND).view(np.uint8), connectivity=4)
    voters = buildings[::CELL, ::CELL]
    is_rebuilt = 2 * np.bincount(voters[votes], minlength=count) > np.bincount(voters.ravel(), minlength=count)
    np.copyto(maps[3], is_rebuilt[buildings], where=buildings > 0)
