"""How well each cell of dry ground fits each kind of land. A fit of 1 leaves the network's score as it is."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .base import Maps
from .filters import mean_around
from .surfaces import Surfaces, ramp


class LandFits:
    """`cells` takes values from the ground's pixels to the map's cells. Most limits were set on EuroSAT and OSCD."""

    def __init__(self, ground: Surfaces, cells: Callable[[Maps], Maps], coarse: bool, grass: Maps) -> None:
        """`grass` is the network's score for that cover."""
        self._ground, self._cells, self._coarse, self._grass = ground, cells, coarse, grass
        self._barren, self._ndvi, self._green = cells(ground.barren), cells(ground.ndvi), cells(ground.green)
        self.woody = cells(ground.woody if coarse else mean_around(ground.woody, 3))
        self._bright = ramp(cells(ground.red), 0.2, 0.26)
        self._grey = ramp(cells(ground.greyness), 0.62, 0.78)
        self._rough = ramp(cells(ground.roughness), *((0.008, 0.024) if coarse else (0.014, 0.04)))
        if coarse:  # whose texture spills from a town over the sand beside it
            self._rough *= 1 - self.desert * self._bright * ramp(cells(ground.settled), 0.5, 0.1)
        self._rough_around = ramp(mean_around(self._rough, 7), 0.25, 0.6) * (1 - cells(ground.charred))
        self._paved = self._grey * ramp(self._ndvi, 0.45, 0.25)
        self._arid = ramp(mean_around(self._barren, 25), 0.35, 0.7)

    @cached_property
    def trees(self) -> Maps:
        """Any dim vegetation may be trees, leafless ones too. A dark, mottled canopy overrules the network."""
        dim = ramp(self._ndvi, 0.3, 0.55) * ramp(self._green, 0.09, 0.055)
        dark = ramp(self._green, 0.05, 0.032) ** 2
        return 0.3 * dim + self.woody**2 * (2 + dark * (4 + 40 * self._cells(self._ground.crowns)))

    @cached_property
    def field(self) -> Maps:
        """Bare soil among green fields is a field too."""
        return (1 - self._arid * self._barren) * (1 - 0.8 * self._rough * self._paved) + 1e-3

    @cached_property
    def built(self) -> Maps:
        """Rough or paved, amid rough ground, and neither rock nor lush. A cluster of roofs overrules the network."""
        structures = self._rough_around * np.maximum(self._rough**2, self._paved) + 0.02 * (1 - self._barren)
        lush = ramp(mean_around(self._ndvi, 3), 0.6, 0.8)
        built = structures * (1 - self._relief) * (1 - 0.97 * lush) * (1 + 2 * self._rough * self._paved)
        if self._coarse:  # whose pixels show no single roof
            return np.asarray(built)
        settled = self._cells(self._ground.settled)
        return np.asarray(built * (0.15 + 0.85 * self._paved + 2 * settled + 100 * settled**3))

    @cached_property
    def bare(self) -> Maps:
        """The whole weight of bare ground, for which the network has no score."""
        unbuilt = (1 - 0.9 * self._rough * self._rough_around) * (1 - self._paved * self._rough_around)
        return self._barren * (unbuilt * (0.25 + self._arid) + self._relief * self._rough_around)

    def road(self, urban: Maps) -> Maps:
        """A strip counts for more in a desert or a town than among fields, which come in strips too."""
        strip = self._cells(self._ground.road)
        return np.asarray((3 * strip**2 + 6 * strip * self._arid + 60 * strip**4 * urban) * np.maximum(self.built, 1))

    @cached_property
    def sandy(self) -> Maps:
        """The share of bare ground that is sand. Bright rock is greyer than dunes, and more rugged than a beach."""
        rugged = self._relief * ramp(mean_around(self._rough, 25), 0.5, 0.7)
        return self._bright * (1 - rugged * ramp(self._cells(self._ground.greyness), 0.5, 0.62))

    @cached_property
    def _relief(self) -> Maps:
        """Slopes keep one colour in light and shade, where a town mixes those of its roofs.

        White warehouses are nearly as plain, but the network sees no trace of a grassy hillside in them.
        """
        ground = self._ground
        colours, shading = (mean_around(self._cells(own), 45) for own in (ground.colour_contrast, ground.shading))
        variety: Maps = np.divide(colours, shading * self._grass**0.2 + 1e-9)
        return ramp(variety, 0.21, 0.17)

    @cached_property
    def desert(self) -> Maps:
        return ramp(mean_around(self._barren * (1 - self._grey), 25), 0.3, 0.5)

    @cached_property
    def light_roofs(self) -> Maps:
        return ramp(mean_around(self._grey * ramp(self._green, 0.14, 0.2), 13), 0.05, 0.15)

    @cached_property
    def large_roofs(self) -> Maps:
        """Paved ground whose contrasts are still strong in coarse pixels, where those of houses average out."""
        return mean_around(self._paved * ramp(self._cells(self._ground.roughness), 0.03, 0.08), 7)
