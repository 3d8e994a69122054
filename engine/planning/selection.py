"""Choosing the models for a job. It is done here alone."""

import re
from collections.abc import Sequence
from contextlib import suppress

from ...models.catalog import Model, candidates
from ...models.questions import QUESTIONS, UNASKED, Question, question_of, sought_text
from ..detectors.base import Detector
from ..detectors.combined import Combined
from ..detectors.needs import MisfitError, is_index, is_radar
from ..detectors.registry import make_detector
from ..formatting import two_figures
from ..job import RunJob
from ..plan import Band, Scene
from ..scenes.sensors.sentinel1 import SENTINEL1
from ..scenes.times import least_days_between

LEEWAY = 1.1
"""Pixels may be this much coarser than a card says: "1 m" imagery is rarely exactly that."""
FINE, FAIRLY_FINE = 2.0, 2.5
"""Metres up to which, unasked, buildings are looked for alone, and beside all else."""
SATELLITES = {"sentinel[ _-]?2": 10, "landsat": 30}
"""A pattern of each one's name, and its own pixel size."""
SCAR_DAYS = 730
"""Between dates further apart most scars have healed, and ground that lost its plants was more likely cleared."""


def select_detector(job: RunJob, scenes: list[Scene], pixel_size: float | None) -> tuple[Detector, list[list[Band]]]:
    """The detector that answers a job's questions, and the bands that it reads from each scene.

    `pixel_size` is the coarsest scene's.
    """
    if pixel_size and job.task == "change" and not (job.model or job.find):
        pixel_size = max(pixel_size, *map(_finest_detail, scenes))
    selection = Selection(job.task, scenes, pixel_size, job.commercial)
    if job.model:
        members = selection.around(job.model, job.find)
    elif job.find:
        members = [selection.answer(QUESTIONS[name]) for name in job.find]
    else:
        members = selection.unasked()
    networks_first = sorted(members, key=lambda member: not member.card.learned)  # for they need their own grid
    detector = members[0] if len(members) == 1 else Combined(networks_first, members[0] if job.model else None)
    return detector, detector.needs(scenes)


def select_labeller(job: RunJob, scenes: list[Scene], pixel_size: float | None) -> str | None:
    """The classifier chosen, which must fit every scene; or else the most preferred that does."""
    selection = Selection("cover", scenes, pixel_size, job.commercial)
    if chosen := job.labeller:
        selection.fitting(candidates("cover", chosen)[0], None).model.verify()
        return chosen
    try:
        return selection.best().card.name
    except MisfitError:
        return None


class Selection:
    """Finds detectors that fit some scenes. Each method raises MisfitError, saying what they lack, if none does."""

    def __init__(self, task: str, scenes: list[Scene], pixel_size: float | None, commercial: bool) -> None:
        self._task, self._scenes, self._pixel_size, self._commercial = task, scenes, pixel_size, commercial

    def best(self, question: Question | None = None) -> Detector:
        """The most preferred for a question, or of all."""
        reasons = []
        for model in candidates(self._task, question=question):
            try:
                return self.fitting(model, question)
            except MisfitError as misfit:
                reasons.append(str(misfit))
        why = "; ".join(dict.fromkeys(reasons))
        if self._task == "cover":
            raise MisfitError("No model fits this imagery: {reasons}. Teach it your own classes.", reasons=why)
        raise MisfitError("No model fits this imagery: {reasons}.", reasons=why)

    def answer(self, question: Question) -> Detector:
        try:
            return self.best(question)
        except MisfitError as misfit:
            raise MisfitError(
                "TerraDelta cannot look for {sought} here. {why}", sought=sought_text([question.name]), why=misfit
            ) from misfit

    def unasked(self) -> list[Detector]:
        """For all that is worth looking for in imagery of this sort."""
        if self._task == "cover":
            return [self.best()]
        sort = "index" if all(map(is_index, self._scenes)) else "optical"
        *preferred, last = UNASKED["radar" if any(map(is_radar, self._scenes)) else sort]
        if preferred and (size := (self._pixel_size or 0) / LEEWAY) > FINE:
            buildings, *others = preferred
            preferred = [buildings + last, *others] if size <= FAIRLY_FINE else others
        for names in preferred:
            with suppress(MisfitError):
                return self._led_by_first(names)
        return self._led_by_first(last)

    def around(self, name: str, find: Sequence[str]) -> list[Detector]:
        """The model named, and the best for those questions that it does not answer itself."""
        model = candidates(self._task, name)[0]
        own = _question_for(model, find)
        try:
            named = self.fitting(model, own)
        except MisfitError as misfit:
            try:
                fitting = (self.answer(own) if own and find else self.unasked()[0]).card.name
            except MisfitError:
                if self._task != "cover":
                    raise
                raise MisfitError("{reason}; teach your classes on this imagery.", reason=misfit) from misfit
            raise MisfitError(
                "{reason}; use {model}, which fits this imagery.", reason=misfit, model=fitting
            ) from misfit
        return [named, *(self.answer(QUESTIONS[other]) for other in find if QUESTIONS[other] != own)]

    def _led_by_first(self, names: list[str]) -> list[Detector]:
        members = [self.best(QUESTIONS[names[0]])]
        if least_days_between(self._scenes[0].time, self._scenes[-1].time) > SCAR_DAYS:
            names = [name for name in names if name != "burn"]
        if any(len(scene.bands) == 1 and scene.sensor != SENTINEL1.name for scene in self._scenes):
            names = names[:1]  # a lone band is taken for radar only if water is asked for
        for name in names[1:]:
            with suppress(MisfitError):
                members.append(self.best(QUESTIONS[name]))
        return members

    def fitting(self, model: Model, question: Question | None) -> Detector:
        card, detector = model.card, make_detector(model)
        if self._commercial and not card.commercial:
            raise MisfitError("{model} does not allow commercial use", model=card.name)
        if card.pixel_range and self._pixel_size and self._pixel_size > card.pixel_range[1] * LEEWAY:
            raise MisfitError(
                "{model} needs pixels of {coarsest:g} m or finer, and these are {pixel_size:g} m",
                model=card.name,
                coarsest=card.pixel_range[1],
                pixel_size=two_figures(self._pixel_size),
            )
        detector.needs(self._scenes)
        detector.question = question
        return detector


def _finest_detail(scene: Scene) -> float:
    """In metres. Browsers export these satellites in pixels of any size, in which no house shows."""
    return next((metres for name, metres in SATELLITES.items() if re.search(name, scene.name, re.IGNORECASE)), 0)


def _question_for(model: Model, find: Sequence[str]) -> Question | None:
    """A shipped model's own question. An analyst's model answers the first that is asked."""
    own = question_of(model.card.name)
    if own and find and own.name not in find:
        raise MisfitError(
            "{model} looks for {own}, not {sought}; leave the model to TerraDelta, or look for that.",
            model=model.card.name,
            own=sought_text([own.name]),
            sought=sought_text(find, either=True),
        )
    return own or (QUESTIONS[find[0]] if find else None)
