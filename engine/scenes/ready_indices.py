"""A lone band that is named for a spectral index, such as NDVI. It is neither a grey picture nor radar."""

import numpy as np

from .probe import Probe
from .product import Product

_VEGETATION, _OTHERS = (
    rf"(?i)(?<![a-z])({names})(?![a-z])" for names in ("[gk]?ndvi|evi2?|m?savi", "m?ndwi|nd[bms]i|d?nbr2?")
)


def is_any_index(product: Product, probe: Probe) -> bool:
    """In a picture's name, "nbr" is more likely a sheet's number."""
    return product.says(_VEGETATION) or (product.says(_OTHERS) and probe.dtype(product.bands[0]) != np.uint8)


def is_vegetation_index(product: Product, probe: Probe) -> bool:
    return product.says(_VEGETATION) and index_scale(product, probe) is not None


def index_scale(product: Product, probe: Probe) -> float | None:
    """What brings an index to between -1 and 1, after its tags; None if its range leaves that in doubt."""
    if (largest := _largest(product, probe)) <= 1.2:
        return 1.0
    return 1e-4 if 255 < largest <= 10_000 else None  # a byte's range may start from -1 or from 0


def may_be_in_thousandths(product: Product, probe: Probe) -> bool:
    """Then either that is so, or this date shows no vegetation."""
    return 255 < _largest(product, probe) <= 1000


def _largest(product: Product, probe: Probe) -> float:
    layer = product.bands[0]
    scale, offset = probe.tags(layer)
    return max(abs(probe.level(layer, share) * scale + offset) for share in (1, 99))
