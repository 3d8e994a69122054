"""The same ground under other conditions: light, air, optics and compression. Images are (bands, side, side)."""

import io
import math
from random import Random

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

WAVELENGTHS = {
    "blue": 490, "green": 560, "red": 665, "rededge1": 705, "rededge2": 740, "rededge3": 783,
    "nir": 842, "nir08": 865, "swir16": 1610, "swir22": 2190,
}  # fmt: skip
"""Nanometres. The air leaves any other band alone."""
RAYLEIGH = 0.062
"""What clear air adds to blue reflectance."""


def resize(image: Tensor, side: int) -> Tensor:
    if image.shape[1] == side:
        return image
    return functional.interpolate(image[None], (side, side), mode="bilinear", antialias=True)[0]


def coarsen(image: Tensor, share: float) -> Tensor:
    """As if taken with this share of the pixels along a side."""
    return resize(resize(image, round(image.shape[1] * share)), image.shape[1])


def reproject(image: Tensor, rng: Random) -> Tensor:
    """As if saved on another grid, with pixels of another size and shape, and then read back at about its own size."""

    def sampled(source: Tensor, mapping: Tensor, shape: list[int], mode: str) -> Tensor:
        places = functional.affine_grid(mapping[None], [1, 1, *shape], align_corners=False)
        return functional.grid_sample(source[None], places, mode, "reflection", align_corners=False)[0]

    def turned(angle: float, zoom: float) -> Tensor:
        across, down = math.cos(angle) / zoom, math.sin(angle) / zoom
        return torch.tensor([[across, -down, rng.uniform(-0.02, 0.02)], [down, across, rng.uniform(-0.02, 0.02)]])

    angle, side = rng.gauss(0, 0.04), image.shape[1]
    shape = [round(side * rng.uniform(0.7, 1.4)) for _ in range(2)]
    saved = sampled(image, turned(angle, 1), shape, rng.choice(("nearest", "bilinear", "bilinear", "bicubic")))
    zoom = rng.choice((1.0, math.exp(rng.uniform(-0.22, 0.22))))
    return sampled(saved, turned(-angle, zoom), [side, side], rng.choice(("bilinear", "bicubic", "bicubic")))


def add_noise(image: Tensor, rng: Random, std: float) -> Tensor:
    return image + std * torch.randn(image.shape, generator=torch.Generator().manual_seed(rng.getrandbits(32)))


def relight(image: Tensor, rng: Random, strength: float) -> Tensor:
    """A display image under other light, colour balance, sharpness and noise."""

    def factor(std: float) -> float:
        return math.exp(rng.gauss(0, std * strength))

    grey = image.mean(0, keepdim=True)
    saturation = 0.0 if rng.random() < 0.03 * strength else factor(0.2)
    image = grey + (image - grey) * saturation
    balance = torch.tensor([factor(0.04) for _ in image])[:, None, None]
    image = (grey.mean() + (image - grey.mean()) * factor(0.18)) * (balance * factor(0.15))
    if rng.random() < 0.15 * strength:
        image = coarsen(image, rng.uniform(0.45, 0.9))
    if rng.random() < 0.15 * strength:
        image = add_noise(image, rng, rng.uniform(0.005, 0.04))
    return image.clamp(0, 1)


def tint(image: Tensor, rng: Random) -> Tensor:
    """A display image with a strong colour cast, such as that of old film."""
    gamma = torch.tensor([math.exp(rng.gauss(0, 0.25)) for _ in image])[:, None, None]
    return image.clamp(0, 1) ** gamma


def in_desert(dates: list[Tensor], rng: Random) -> list[Tensor]:
    """Display images as pale as sand, roofs and ground alike, in which only the deepest shadows stay dark."""
    warmth, saturation = rng.uniform(0, 0.2), rng.uniform(0.1, 0.6)
    paled = []
    for date in dates:
        grey = date.mean(0, keepdim=True)
        lightness = 1 - 0.9 * torch.exp(-((grey / (grey.mean() + 0.01)).clamp(min=0) ** 1.3) * rng.uniform(0.9, 2))
        cast = 1 + (warmth + rng.gauss(0, 0.03)) * torch.linspace(0.8, -1.1, len(date))[:, None, None]
        paled.append((lightness * cast + (date - grey) * saturation).clamp(0, 1))
    return paled


def degrade(image: Tensor, rng: Random) -> Tensor:
    """A display image with one serious fault: haze, blur, noise or heavy JPEG compression."""
    fault = rng.choice(("haze", "blur", "noise", "jpeg"))
    if fault == "haze":
        return image.lerp(torch.tensor(rng.uniform(0.7, 0.95)), rng.uniform(0.15, 0.5))
    if fault == "blur":
        return coarsen(image, rng.uniform(0.22, 0.5))
    if fault == "noise":
        return add_noise(image, rng, rng.uniform(0.03, 0.09)).clamp(0, 1)
    pixels = (image * 255).round().byte()
    file = io.BytesIO()
    Image.fromarray(pixels[:3].permute(1, 2, 0).squeeze(2).numpy()).save(file, "JPEG", quality=rng.randint(15, 60))
    pixels[:3] = torch.from_numpy(np.atleast_3d(np.array(Image.open(file)))).permute(2, 0, 1)
    return pixels / 255


def reflect_anew(image: Tensor, bands: list[str], rng: Random, strength: float, to_surface: bool) -> Tensor:
    """Reflectance on a day of other sun and aerosol; `to_surface` also takes off the air, as L2A does to L1C.

    The air adds its own light and dims the ground's, both most in blue.
    """
    colour = torch.tensor([490 / WAVELENGTHS.get(band, math.inf) for band in bands])[:, None, None]
    air = colour**1.3 * rng.gauss(0, 0.008 * strength)
    if to_surface:
        air = air - colour**4 * RAYLEIGH * rng.uniform(0.8, 1.1) - colour**1.3 * rng.uniform(0, 0.018)
    dimming = torch.exp(-3 * air.abs())
    image = torch.where(air > 0, image * dimming + air, (image + air) / dimming)
    sun = rng.gauss(0, 0.08 * strength)
    gain = torch.tensor([math.exp(sun + rng.gauss(0, 0.02 * strength)) for _ in bands])[:, None, None]
    return torch.where(colour > 0, (image * gain).clamp(min=0), image)
