"""What a pixel's own spectrum and texture say about the ground, each as a degree from 0 to 1."""

from functools import cached_property

import numpy as np

from ..scenes.clouds.spectral import is_white, looks_like_cloud, looks_like_snow
from .base import Maps
from .filters import mean_around, most_around
from .texture import detail, line_contrast, long_parts, roughness, specks

INFRARED = ("nir", "swir16", "swir22")
"""The bands that are read beside the visible ones, where a scene has them."""
AIR = {"red": 0.025, "green": 0.04, "blue": 0.06}
"""The reflectance that clear air adds, as seen from above the atmosphere."""
DARKEST = 0.005


def ramp(values: Maps, none: float, full: float) -> Maps:
    """0 at `none` and 1 at `full`, which may be the lower of the two."""
    return ((values - none) / (full - none)).clip(0, 1)


def normalised_difference(first: Maps, second: Maps) -> Maps:
    return (first - second) / (first + second)


class Surfaces:
    """Takes top-of-atmosphere reflectance in clear air, by band name. Red, green and blue are needed."""

    def __init__(self, bands: dict[str, Maps]) -> None:
        ground = {name: np.maximum(band - AIR.get(name, 0), DARKEST) for name, band in bands.items()}
        self._above_air = bands
        self.red, self.green, self.blue = ground["red"], ground["green"], ground["blue"]
        self.nir, self.swir16, self.swir22 = (ground.get(name) for name in INFRARED)
        self._swir = self.swir22 if self.swir16 is None else self.swir16
        self.brightness = (self.red + self.green + self.blue) / 3

    @cached_property
    def ndvi(self) -> Maps:
        """Without near infrared, it is estimated from how much greener than red the ground is."""
        if self.nir is None:
            return (0.45 + 1.8 * normalised_difference(self.green, self.red)).clip(0, 0.9)
        return normalised_difference(self.nir, self.red)

    @cached_property
    def roughness(self) -> Maps:
        return roughness(np.log(self.brightness + 0.03))

    @cached_property
    def shading(self) -> Maps:
        """The contrast of light and dark over the width of a slope."""
        return np.abs(detail(np.log(self.brightness + 0.03), 2))

    @cached_property
    def colour_contrast(self) -> Maps:
        """The contrast of red and blue between neighbours, less the part that follows their brightness."""
        light = detail(np.log(self.brightness + 0.03), 1)
        colour = detail(np.log((self.red + 0.03) / (self.blue + 0.03)), 1)
        slope = mean_around(colour * light, 9) / (mean_around(light**2, 9) + 1e-7)
        return np.asarray(np.abs(colour - slope * light))

    @cached_property
    def greyness(self) -> Maps:
        """Concrete, asphalt and cloud reflect blue nearly as well as red, and soil does not."""
        return self.blue / self.red

    @cached_property
    def water(self) -> Maps | None:
        """Dark in the infrared (McFeeters, 1996; Xu, 2006). None without near infrared."""
        if self.nir is None:
            return None
        visible = np.maximum(self.green, self.red)  # muddy water is red
        black = ramp(self.nir, 0.075, 0.045) * ramp(self.nir - 2 * visible, 0.025, 0.01)  # unlike plants in shade
        wet = np.maximum(ramp(normalised_difference(visible, self.nir), -0.12, 0.04), black)
        wet *= ramp(self.nir, 0.25, 0.17)
        if self.swir16 is None:
            wet *= ramp(self.nir / visible - 6 * (0.12 - self.nir).clip(0), 1.0, 0.8)
        else:
            hazy = ramp(normalised_difference(visible, self.swir16), 0, 0.2) * ramp(self.nir, 0.16, 0.1)
            wet = np.maximum(wet, hazy)
        return wet if self._swir is None else wet * ramp(self._swir - 0.4 * visible, 0.075, 0.04)

    @cached_property
    def maybe_water(self) -> Maps:
        """Dim and without plants, as water is even under haze or the sun's glint."""
        dim = ramp(self.brightness, 0.16, 0.11)
        if self.nir is None:  # woods and water then come in the same colours, but water is glassy nearby
            return dim * ramp(self.roughness, 0.05, 0.03) * most_around(ramp(self.roughness, 0.012, 0.006), 7)
        dim *= ramp(self.nir, 0.13, 0.1) * ramp(self.nir - self.green, 0.06, 0.04)
        return dim if self._swir is None else dim * ramp(self._swir / self.nir, 1.15, 1.0)

    @cached_property
    def foam(self) -> Maps:
        """Surf is bright, yet like water it is far darker in short-wave infrared."""
        if self.swir16 is None:
            return np.zeros_like(self.red)
        return ramp(normalised_difference(self.green, self.swir16), 0, 0.2)

    @cached_property
    def channel(self) -> Maps:
        """A river too narrow to fill a pixel: a line much darker in near infrared than its banks."""
        if self.nir is None:
            return np.zeros_like(self.red)
        dark = ramp(self.nir, 0.14, 0.1) * ramp(self.red, 0.06, 0.04) * ramp(self.green / self.nir, 0.2, 0.3)
        greenish = ramp(self.green / np.maximum(self.red, self.blue), 0.98, 1.12)  # unlike asphalt and shadow
        banks = ramp(mean_around(self.nir, 9), 0.11, 0.14)
        line = ramp(line_contrast(-np.log(self.nir + 0.02), 13, 4), 0.3, 0.55)
        return long_parts(dark * greenish * banks * line * (1 - self.charred), 32)

    @cached_property
    def snow(self) -> Maps:
        """Muddy water and salt pans can pass the same test, but are browner."""
        if self.swir16 is None or self.nir is None:
            return np.zeros_like(self.red)
        snow = looks_like_snow(self._above_air["green"], self.nir, self.swir16)
        return np.asarray(snow * ramp(self.greyness, 0.6, 0.75) * ramp(self.swir16, 0.3, 0.2))

    @cached_property
    def white(self) -> Maps:
        """Bright and colourless over more ground than a roof covers (after Zhu and Woodcock, 2012)."""
        blue, red = self._above_air["blue"], self._above_air["red"]
        bright = is_white(blue, red) if self.nir is None else looks_like_cloud(blue, red, self.nir, self.swir16)
        white = bright * ramp(self.blue, 0.11, 0.17) * ramp(self.greyness, 0.69, 0.79)
        core = ramp(mean_around(white * ramp(self.roughness, 0.06, 0.04), 15), 0.5, 0.7)
        core = np.maximum(core, ramp(mean_around(white, 15), 0.65, 0.85))
        return white * most_around(core, 21)

    @cached_property
    def veiled(self) -> Maps:
        """Plants that look blue-grey are under thin cloud. Painted steel roofs are bluer than that."""
        grey = ramp(self.greyness, 0.75, 0.85) * ramp(self.blue / self.green, 1.1, 1.0)
        veiled = ramp(self.blue, 0.05, 0.065) * grey * ramp(self.ndvi, 0.3, 0.4)
        return ramp(mean_around(veiled * ramp(self.roughness, 0.03, 0.02), 21), 0.35, 0.6)

    @cached_property
    def unnatural(self) -> Maps:
        """Purple, or brighter at 2.2 µm than at 1.6, as neither land nor water is."""
        odd = self.green + 0.03 < 0.85 * (np.minimum(self.red, self.blue) + 0.03)
        if self.swir16 is not None and self.swir22 is not None:
            odd |= self.swir22 > 1.25 * self.swir16 + 0.03
        return odd.astype(np.float32)

    @cached_property
    def strange(self) -> Maps:
        """Of colours that no plant, soil or town has; or black, like lava and fresh ash."""
        red, green, blue = (band + 0.03 for band in (self.red, self.green, self.blue))
        lush = (self.ndvi > 0.7) & (green > blue)
        odd = (red > 2 * green) | (((blue > 1.6 * red) | (green > 1.8 * red)) & ~lush)
        if self.nir is not None:
            black = (self.nir < 0.075) & (self.ndvi < 0.4) & (self.roughness < 0.03) & (self.charred < 0.5)
            painted = (self.blue > np.maximum(1.1 * self.green, 0.07)) & (self.ndvi > 0.3)  # as steel roofs are
            odd |= painted | black | (self.nir < 0.7 * self.brightness)
        return np.maximum(odd, self.unnatural)

    @cached_property
    def woody(self) -> Maps:
        """Crowns shade each other, so that trees are darker than grass and crops, which are as green."""
        woody = ramp(self.ndvi, 0.5, 0.72) * ramp(self.green, 0.062, 0.04)
        if self.nir is not None:
            woody *= ramp(self.nir, 0.48, 0.32)
        return woody if self.swir16 is None else woody * ramp(self.swir16, 0.22, 0.16)

    @cached_property
    def crowns(self) -> Maps:
        """A canopy is mottled in near infrared, where a crop is even."""
        if self.nir is None:
            return ramp(self.roughness, 0.008, 0.02)
        return ramp(roughness(np.log(self.nir + 0.03)), 0.012, 0.035)

    @cached_property
    def settled(self) -> Maps:
        """Strewn with small light roofs."""
        return ramp(mean_around(ramp(specks(np.log(self.blue + 0.03)), 0.1, 0.25), 15), 0.008, 0.06)

    @cached_property
    def charred(self) -> Maps:
        """Dark in near infrared, and far brighter in short-wave, over more ground than a roof covers."""
        if self.nir is None or self._swir is None:
            return np.zeros_like(self.red)
        swir, margin = (self._swir, 0.07) if self.swir22 is None else (self.swir22, 0)  # more is bright at 1.6 µm
        nir, swir = mean_around(self.nir, 5), mean_around(swir, 5)
        ratio = ramp(normalised_difference(swir, nir) - margin, 0.12, 0.22)
        grey = ramp(mean_around(self.greyness, 5), 0.5, 0.65)  # unlike dark soil
        return ratio * grey * ramp(nir, 0.17, 0.13) * ramp(swir, 0.05, 0.08)

    @cached_property
    def barren(self) -> Maps:
        return np.maximum(ramp(self.ndvi, 0.27, 0.17), self.charred)

    @cached_property
    def road(self) -> Maps:
        """A straight strip that is greyer than the ground on both sides, and has few plants."""
        paving = np.log(self.blue + 0.03) - np.log((self.green if self.nir is None else self.nir) + 0.03)
        grey = ramp(self.greyness + 0.15 * mean_around(self.barren, 25), 0.55, 0.7)  # sand drifts over desert roads
        line = ramp(line_contrast(paving, 25, 6), 0.05, 0.26)
        return long_parts(line * ramp(self.ndvi, 0.6, 0.4) * grey * (1 - self.charred), 32)
