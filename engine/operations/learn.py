"""Learning an analyst's own classes from polygons on one image."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from rasterio.windows import Window
from safetensors.torch import save

from ...errors import TerraDeltaError
from ...i18n import tr
from ...models.card import Card
from ...models.catalog import claim_name
from ...models.legends import natural_colours
from ...models.library import store_model
from ...models.own_classes import OwnClasses
from ..detectors.own_classes import stride_phase
from ..detectors.value_range import ValueRange
from ..events import Learned, Progress, ProgressCallback, ignore, with_progress
from ..geo.grid import Grid
from ..geo.labelled import LabelledShapes
from ..job import LearnJob
from ..plan import ATMOSPHERE, RGB, Band, Scene
from ..planning.overlap import find_overlap, local_grids, working_grid
from ..scenes.discovery import discover_scenes
from ..scenes.radiometry import measure_levels
from ..scenes.reader import OpenFiles, SceneReader
from ..scenes.sampling import find_samples
from ..training.cover.linear_head import fit_head, held_out_share
from ..training.cover.polygons import Examples, cells_to_read, examples_in, surroundings

RESOLVES = 4
"""Side of the smallest change that such a model may name, in pixels."""


def learn(job: LearnJob, progress: ProgressCallback = ignore) -> Learned:
    folder, rng = claim_name(job.name, Path(job.out) if job.out else None), np.random.default_rng(0)
    progress(Progress(tr("Reading the imagery")))
    with OpenFiles() as files:
        (scene,) = discover_scenes([job.image], files)
        bands = _bands_to_learn(scene)
        reader = SceneReader(replace(scene, bands=list(bands.values())), files)
        overlap = find_overlap([reader], next(iter(job.examples.values())))
        grid = working_grid(local_grids([reader], overlap), overlap, None)
        if job.coarser > 1 and (size := grid.pixel_size()):
            grid = working_grid([grid], overlap, job.coarser * size)
        in_phase = _from_stride(grid)
        labelled = LabelledShapes(job.examples, in_phase)
        _check_every_class(labelled, labelled.classes)
        cells = cells_to_read(labelled, rng)
        read = [reader.read(surroundings(cell, in_phase)) for cell in with_progress(cells, tr("Reading"), progress)]
        seen = [(cell, pixels) for cell, pixels in zip(cells, read, strict=True) if pixels.valid.any()]
        card = _card(job, reader, list(bands), grid)
    if not seen:
        _check_every_class(labelled, np.zeros(0, int))

    values = np.concatenate([pixels.values[:, pixels.valid][:, ::17] for _, pixels in seen], 1, dtype=np.float32)
    network = OwnClasses.for_pixels(torch.from_numpy(values), len(card.classes))
    learning = with_progress(seen, tr("Learning your classes"), progress)
    examples = Examples.joined([examples_in(own, labelled.rasterize(cell), network, rng) for cell, own in learning])
    used = labelled.classes[np.unique(examples.shapes[examples.shapes >= 0])]
    _check_every_class(labelled, used)
    fit_head(network.head, examples, labelled.classes)

    share = held_out_share(examples, labelled.classes, len(card.classes))
    right = None if share is None else round(100 * share, 1)
    card = replace(
        card,
        trained_on=f"{len(used):,} polygons on {scene.name}.",
        scores={} if right is None else {"held-out polygons": {"accuracy": right}},
    )
    weights = save({name: tensor.contiguous() for name, tensor in network.state_dict().items()})
    polygons = dict(zip(card.classes, np.bincount(used).tolist(), strict=True))
    return Learned(str(store_model(card, weights, folder)), job.name, polygons, right)


def _from_stride(grid: Grid) -> Grid:
    """Extended up and to the left, so that the network learns from the cells that it will see when it maps."""
    rows, columns = stride_phase(grid)
    return grid.crop(Window(-columns, -rows, grid.width + columns, grid.height + rows))


def _bands_to_learn(scene: Scene) -> dict[str, Band]:
    """All that show the ground, the colours first."""
    colours = dict(zip(RGB, scene.colours, strict=True)) if len(set(scene.colours)) == len(RGB) else {}
    others = (band for band in scene.bands if band not in colours.values() and band.name not in (*ATMOSPHERE, *colours))
    return colours | {band.name: band for band in others}


def _check_every_class(labelled: LabelledShapes, found: NDArray[np.int64]) -> None:
    if missing := [name for index, name in enumerate(labelled.names) if index not in found]:
        raise TerraDeltaError(
            "No polygon of {names} lies on ground that the image shows; move them, or check the layer's CRS.",
            names=", ".join(missing),
        )


def _card(job: LearnJob, reader: SceneReader, bands: list[str], grid: Grid) -> Card:
    """It records the scene's haze or brightness, to which other scenes are brought."""
    (_, samples), size = find_samples([reader], grid, grid.footprint), grid.pixel_size()
    reflectance = reader.scene.reflectance and tuple(bands[:3]) == RGB
    dark = measure_levels([pixels for (pixels,) in samples]).dark[:3].clip(0).tolist() if reflectance else []
    card = Card(
        name=job.name,
        title=job.name,
        architecture="own_classes",
        bands=bands,
        units="reflectance" if reflectance else "any",
        pixel_size=size,
        pixel_range=[size, 2 * size] if size else None,
        classes=natural_colours(list(job.examples)) | {n: c for n, c in job.colours.items() if n in job.examples},
        dark=dark,
        min_area=(RESOLVES * (size or 1)) ** 2,
        credit="Features from timm's MobileNetV3 (Ross Wightman; Apache-2.0), trained on ImageNet.",
        terms="Yours: no terms but those of your imagery and polygons.",
        commercial=True,
        limits="It always answers with one of its classes, and suits imagery of the same sensor, season and region.",
    )
    return card if reflectance else ValueRange.measure(samples).recorded_in(card)
