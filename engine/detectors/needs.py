"""Finding the bands that a detector needs in the scenes."""

from ...errors import TerraDeltaError
from ...models.card import Card
from ..plan import ATMOSPHERE, RGB, Band, Scene
from ..scenes.labels import NDVI, RADAR, UNUSED


class MisfitError(TerraDeltaError):
    """Why a model does not fit."""


def named_bands(card: Card, scene: Scene) -> list[Band]:
    """Those that the card lists. Change shows as well in colour infrared, with green in place of blue."""
    if card.units == "reflectance" and not scene.reflectance:
        raise MisfitError(
            "{model} needs Sentinel-2 reflectance or its like, which {image} is not", model=card.name, image=scene.name
        )
    is_colour_infrared = not scene.band("blue") and all(map(scene.band, ("nir", "red", "green")))
    stand_ins = {"blue": "green"} if is_colour_infrared and card.finds_change and card.units == "display" else {}
    names = [stand_ins.get(name, name) for name in card.bands]
    if missing := [name for name in names if not scene.band(name)]:
        raise MisfitError(
            "{model} needs bands that {image} lacks or does not label ({names})",
            model=card.name,
            image=scene.name,
            names=", ".join(missing),
        )
    return [band for name in names if (band := scene.band(name))]


def shared_names(scenes: list[Scene]) -> set[str]:
    """Of the bands that all the scenes have. A grey image has no colours."""
    names = {*RGB, *(band.name for band in scenes[0].bands)}
    return {name for name in names if all(len(scene.bands) > 1 and scene.band(name) for scene in scenes)}


def is_radar(scene: Scene) -> bool:
    """Whether it has backscatter and no optical bands."""
    return any(band.name in RADAR for band in scene.bands) and not (scene.colours or scene.band("nir"))


def is_index(scene: Scene) -> bool:
    """Whether its one band is a ready-made vegetation index."""
    return [band.name for band in scene.bands] == [NDVI]


def radar_bands(card: Card, scenes: list[Scene]) -> list[list[Band]]:
    """The polarisations that all the scenes have. A lone band without a name is taken for backscatter."""
    if shared := [name for name in RADAR if all(scene.band(name) for scene in scenes)]:
        return [[band for name in shared if (band := scene.band(name))] for scene in scenes]
    if all([band.name for band in scene.bands] == ["grey"] for scene in scenes):
        return [scene.bands for scene in scenes]
    raise MisfitError("{model} needs radar backscatter of the same polarisation on both dates", model=card.name)


def shared_bands(card: Card, scenes: list[Scene]) -> list[list[Band]]:
    """Each scene's bands of the meanings that all have; or, if none is known, all their bands in order."""
    passed_over = (*ATMOSPHERE, *UNUSED, "angle")
    names = dict.fromkeys([*RGB, *(band.name for band in scenes[-1].bands if band.name not in passed_over)])
    if any(scene.colours or is_radar(scene) for scene in scenes):  # beside bands with meanings, a number is none
        names = {name: None for name in names if not name.startswith("band ")}
    alike = (tuple(band for scene in scenes if (band := scene.band(name))) for name in names)
    if shared := [bands for bands in dict.fromkeys(alike) if len(bands) == len(scenes)]:
        return [list(own) for own in zip(*shared, strict=True)]
    unnamed = any(band.name.startswith(("band ", "grey")) for scene in scenes for band in scene.bands)
    if unnamed and len({len(scene.bands) for scene in scenes}) == 1:
        return [scene.bands for scene in scenes]
    raise MisfitError(
        "{model} needs bands that both dates have, so choose red, green and blue for each", model=card.name
    )
