"""The option by which an analyst names an image's sensor, its bands, or both; and the question that asks for it."""

import re
from dataclasses import dataclass

from ...errors import TerraDeltaError
from ...i18n import tr
from ...models.catalog import find_model
from ...models.questions import question_of
from ..job import Image, MonitorJob, RunJob
from ..plan import Scene
from .labels import MASKS, NDVI, OTHER, band_code
from .listing import name_of
from .sensors import SENSORS, Sensor

_ALSO = {
    "landsat4": "landsat-5", "landsat7": "landsat-5", "landsat9": "landsat-8", "planetscope": "planet",
    "worldview": "maxar", "spot": "pleiades",
}  # fmt: skip
_WORDS = {OTHER: OTHER, "-": OTHER, NDVI: NDVI}
"""Beside those by which files name their bands."""


class BandsInDoubtError(TerraDeltaError):
    """The dock asks instead."""


@dataclass(frozen=True)
class Declared:
    sensor: Sensor | None
    codes: list[str]
    """One for each band, or none."""


def read_declared(image: Image, count: int) -> Declared:
    text = image.bands if isinstance(image.bands, str) else ",".join(image.bands or [])
    words = [word.strip() for word in re.split(r"[,;]" if re.search("[,;]", text) else r"\s+", text) if word.strip()]
    names = {name.replace("-", ""): name for name in SENSORS} | _ALSO
    spelt = re.sub(r"[\W_]", "", text if len(words) == 2 and words[1].isdigit() else "".join(words[:1])).lower()
    sensor = SENSORS[names[spelt]] if spelt in names else None
    words = [word for word in words[bool(sensor) :] if not (sensor and word.isdigit())]
    codes = [_WORDS.get(word.lower()) or band_code(word) for word in words]
    if unknown := [word for word, code in zip(words, codes, strict=True) if not code or code in MASKS]:
        raise TerraDeltaError(
            "“{word}” is neither a band nor a sensor. Name bands as in blue,green,red,nir,swir16,swir22 or vv,vh, "
            "with “other” for any other; or name one of {sensors}.",
            word=unknown[0],
            sensors=", ".join(SENSORS),
        )
    if codes and len(codes) != count:
        raise TerraDeltaError(
            "{image} has {count} bands, and {named} are named; name each, with “other” for any of no use.",
            image=image.name or name_of(image.path),
            count=count,
            named=len(codes),
        )
    return Declared(sensor, list(filter(None, codes)))


def question(scene: Scene) -> str:
    return tr(
        "Which bands of {image} are red, green and blue? Neither its names nor its pixels tell.", image=scene.name
    )


def refuse_doubt(job: RunJob, scenes: list[Scene]) -> None:
    """Bands in doubt would leave the choice of detector to chance. Only the search for any change needs no names."""
    if job.task == "cover" and job.model and find_model(job.model).card.units == "any":
        return  # it takes the bands as they were when it was taught
    answered = question_of(job.model) if job.model else None
    if {*job.find, *([answered and answered.name] if job.model else [])} == {"any"}:
        return
    roles = list(job.images) if len(scenes) == 2 and not isinstance(job, MonitorJob) else ["image"] * len(scenes)
    for role, scene in zip(roles, scenes, strict=True):
        if scene.answers is not None:
            raise BandsInDoubtError(
                "{question} Name its bands or its sensor, as in “{answer}”: under Bands in the dock, with "
                "--{role}-bands, as {parameter}_BANDS in Processing, or as Image(bands=…) in Python.",
                question=question(scene),
                answer=next(iter(scene.answers), "blue,green,red,nir"),
                role=role,
                parameter=role.upper(),
            )
