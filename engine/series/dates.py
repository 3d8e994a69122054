"""The dates of a series: their order, how much each shows, and which of them the others are compared with."""

from dataclasses import replace
from itertools import product

import numpy as np
import shapely
from numpy.typing import NDArray

from ...errors import TerraDeltaError
from ..detectors.needs import is_index
from ..geo.grid import sample_windows
from ..geo.shapes import as_area, clip_area
from ..job import Area, Image
from ..plan import Plan, Scene, SeriesDate
from ..scenes.clouds.spectral import looks_like_cloud
from ..scenes.discovery import discover_scenes
from ..scenes.labels import NDVI
from ..scenes.pixels import Pixels
from ..scenes.reader import OpenFiles, SceneReader
from ..scenes.states import with_states
from .courses import YEAR
from .grounds import SAME_GROUND, adding_ground, grounds_of, grounds_within, is_covered
from .seasons import days_of, greenness_of, set_aside

ENOUGH_SHOWN, MOST_REFERENCES = 1.8, 4
"""The earliest dates serve as references until they show the ground about twice over."""
CLEAR = 0.7
"""The share of the clearest date's ground that a date must show to stand for the start or the end."""
OVERCAST_WORTH = 0.01
"""An overcast date is no start, end or reference, unless all are as white, as on a salt pan."""
STRAYS = 0.005
"""The share of an index's values that may lie beyond 1, as over black water."""
DENSE_DATES, DENSE_DAYS, DENSE_GAP = 16, 540, 80
"""A series with this many dates, over this long, and this far apart on average shows the seasons."""


def describe_date(image: Image, area: Area | None) -> SeriesDate:
    with OpenFiles() as files:
        (scene,) = discover_scenes([image], files)
        if not scene.time:
            raise TerraDeltaError(
                "{image} does not say when it was taken; put its date in its name, as in 2021-06-30, or give --dates.",
                image=scene.name,
            )
        scene, reader = with_states(scene, files), SceneReader(scene, files)
        ground = clip_area(area, reader.grid.footprint, reader.grid.crs) if area else reader.grid.footprint
        covered = as_area(ground.envelope & reader.grid.footprint, reader.grid.crs)
        if not ground.area:
            return SeriesDate(image, scene, covered, 0.0)
        grid = reader.grid.covering(ground)
        patches = [reader.read(grid.crop(window)) for window in sample_windows(grid, 4, 64)]
        holds_index = is_index(scene) or _looks_like_index(scene, patches)
        greenness = greenness_of(scene, holds_index, files)
    share = np.mean([patch.valid.mean() for patch in patches])
    if image.clouds and _is_overcast(scene, patches):
        share *= OVERCAST_WORTH
    shown = round(float(share) * grid.pixel_area() * grid.width * grid.height, 2)
    return SeriesDate(image, scene, covered, shown, holds_index, *greenness)


def _looks_like_index(scene: Scene, patches: list[Pixels]) -> bool:
    values = np.concatenate([patch.values[0][patch.valid] for patch in patches])
    is_unnamed = [band.name for band in scene.bands] == ["grey"] and values.dtype.kind == "f"
    return bool(is_unnamed and np.count_nonzero(abs(values) > 1) <= STRAYS * len(values))


def _is_overcast(scene: Scene, patches: list[Pixels]) -> bool:
    """Or under snow. Where only another date can tell, a date counts as clear."""
    names = [band.name for band in scene.bands]
    if not (scene.reflectance and {"blue", "red", "nir"} <= set(names)):
        return False
    values = np.concatenate([patch.values[:, patch.valid] for patch in patches], axis=1)
    white = looks_like_cloud(*(values[names.index(name)] for name in ("blue", "red", "nir")))
    return bool(np.count_nonzero(white) > 0.9 * len(white))


def check_dates(dates: list[SeriesDate]) -> None:
    """That they are of one place, and that their order is beyond doubt."""
    grounds = grounds_of(dates)
    _check_company(dates, grounds)
    _check_order(dates, grounds)


def _check_order(dates: list[SeriesDate], grounds: list[shapely.Geometry]) -> None:
    """An image that names only its year or month could come before or after another of that time and ground."""
    placed = list(zip(dates, grounds, strict=True))
    vague = ((own, ground) for own, ground in placed if len(own.scene.time or "") < len(own.day))
    for (one, ground), (other, its_ground) in product(vague, placed):
        is_rival = other is not one and (other.scene.time or "").startswith(one.scene.time or "")
        if is_rival and is_covered(ground, its_ground):
            raise TerraDeltaError(
                "{one} does not name its day, so it may come before or after {other}; "
                "put the day in its name, as in 2021-06-30, or give --dates.",
                one=one.scene.name,
                other=other.scene.name,
            )


def _check_company(dates: list[SeriesDate], grounds: list[shapely.Geometry]) -> None:
    """An image of some other place would add nothing, and was given by mistake."""
    tree = shapely.STRtree(grounds)
    alone = [own for own, ground in zip(dates, grounds, strict=True) if own.shown and len(tree.query(ground)) < 2]
    if 0 < len(alone) < len(dates):
        raise TerraDeltaError(
            "{image} shows none of the ground of the other dates; leave it out, or check its CRS.",
            image=alone[0].scene.name,
        )


def is_dense(dates: list[SeriesDate]) -> bool:
    """Whether any stretch of it is. A gap of several years counts as one year."""
    days = np.diff(np.unique(days_of(dates)), prepend=0).clip(max=365).cumsum()
    counts, spans = (own - own[:, None] for own in (np.arange(len(days)), days))
    return bool(np.any((counts + 1 >= DENSE_DATES) & (spans >= DENSE_DAYS) & (spans <= DENSE_GAP * (counts + 1))))


def image_for(own: SeriesDate, questions: list[str]) -> Image:
    """A lone band that only looks like a vegetation index is one if that is what is asked."""
    is_implied = own.is_index and not is_index(own.scene) and "vegetation" in questions
    return replace(own.image, bands=NDVI) if is_implied else own.image


def references_of(dates: list[SeriesDate], kinds: list[str]) -> list[int]:
    """The earliest clear dates, and the earliest of those in each season."""
    seasons = (sorted(set(range(len(dates))) - set(aside)) for aside in set_aside(dates, kinds))
    for_vegetation = (season[place] for season in seasons for place in _earliest([dates[index] for index in season]))
    return sorted({*_earliest(dates), *for_vegetation})


def _earliest(dates: list[SeriesDate]) -> list[int]:
    """Each is weighed against the earlier ones on its own ground."""
    grounds, best = grounds_of(dates), max(own.shown for own in dates)
    clarity = _clarity(dates, grounds)
    references: list[int] = []
    for index, (own, ground) in enumerate(zip(dates, grounds, strict=True)):
        if own.shown > 0.05 * best and ground.area and own.day < dates[-1].day:
            covered = np.array([(ground & grounds[earlier]).area / ground.area for earlier in references])
            if covered @ clarity[references] < ENOUGH_SHOWN * clarity.max() and round(covered.sum()) < MOST_REFERENCES:
                references.append(index)
    return references


def ends_of(dates: list[SeriesDate]) -> tuple[int, int]:
    """The first and the last that are clear and share their ground. They are the run's before and after."""
    *_, second, best = sorted(own.shown for own in dates)
    if not second:
        raise TerraDeltaError("Fewer than two of the dates show that ground: it is all nodata or masked.")
    clear = [index for index, own in enumerate(dates) if own.shown >= min(CLEAR * best, second)]
    first, grounds = clear[0], grounds_of(dates)
    shared = {index: (grounds[first] & grounds[index]).area for index in clear[1:]}
    return first, max(index for index, area in shared.items() if area >= SAME_GROUND * max(shared.values()))


def half_a_year_on(dates: list[SeriesDate], image: Image) -> Image:
    """The clear date of that image's sort which is nearest to six months later. One of the two will lack snow."""
    start, days = [own.image.path for own in dates].index(image.path), days_of(dates)
    first = dates[start]
    alike = (i for i, own in enumerate(dates) if own.is_index == first.is_index and own.shown >= CLEAR * first.shown)
    return dates[min(alike, key=lambda index: abs(days[index] - days[start] - YEAR / 2))].image


def covering_ends(dates: list[SeriesDate], plan: Plan) -> dict[str, list[int]]:
    """The plan's before and the earliest clear dates of any other ground; and its after and the latest."""
    grounds, paths = grounds_within(plan, dates), [own.image.path for own in dates]
    clarity = _clarity(dates, grounds_of(dates))
    is_cloudy = (clarity < CLEAR * clarity.max()).tolist()
    ends = {}
    for (name, image), direction in zip(plan.job.images.items(), (1, -1), strict=True):
        order = [paths.index(image.path), *sorted(range(len(dates))[::direction], key=is_cloudy.__getitem__)]
        ends[name] = [order[place] for place in adding_ground([grounds[index] for index in order])]
    return ends


def _clarity(dates: list[SeriesDate], grounds: list[shapely.Geometry]) -> NDArray[np.float64]:
    return np.array([own.shown / (ground.area or 1) for own, ground in zip(dates, grounds, strict=True)])
