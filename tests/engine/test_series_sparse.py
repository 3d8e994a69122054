"""The changes that comparisons with a series' earliest dates yield, when one date misleads."""

import numpy as np
import pytest

from terradelta.engine.series.pairwise import Comparisons
from terradelta.engine.series.sparse import find_sparse

KINDS = ["vegetation_lost", "vegetation_gained", "flooded", "dried", "built", "demolished", "rebuilt"]
CHANGES = {"F.": "vegetation_lost", ".F": "vegetation_gained", ".W": "flooded", "W.": "dried", ".B": "built"}
CHANGES |= {"H.": "demolished", "HB": "rebuilt", "yF": "vegetation_gained", "y.": "vegetation_lost"}


def change_of(story, aside=()):
    """A letter a year: Forest, young trees, Water, Building, old House, or a dot for bare ground or a cloud."""
    references = list(range(2 * max(len(aside), 1)))
    evidence = np.full((len(references), len(story), 1), np.nan, np.float32)
    kinds = np.ones(evidence.shape, np.uint8)
    for reference in references:
        for date in range(reference + 1, len(story)):
            kind = CHANGES.get(story[reference] + story[date])
            evidence[reference, date] = 0.9 if kind else 0
            kinds[reference, date] = KINDS.index(kind) + 1 if kind else 1
    found = find_sparse(Comparisons(evidence, kinds, references, 365.0 * np.arange(len(story)), 0.5), KINDS, aside)
    return (KINDS[found.kind[0] - 1], found.first_seen[0], found.confirmed[0]) if found.probability[0] > 0.5 else None


@pytest.mark.parametrize(
    ("story", "change"),
    [
        (".FF...", ("vegetation_lost", 3, True)),
        ("F.F...", ("vegetation_lost", 3, True)),
        ("W.WW..", ("dried", 4, True)),
        ("..BB.", ("built", 2, False)),
        ("..WWW.", ("flooded", 2, False)),
    ],
)
def test_a_cloud_on_an_early_date_or_on_the_last_hides_no_change(story, change):
    assert change_of(story) == change


@pytest.mark.parametrize("story", ["F..FFF", ".F....", "..WW.", ".WWW..", "...B.", ".FF.F..", "F.FFF.", "..FFF."])
def test_what_came_and_went_is_still_left_out(story):
    assert change_of(story) is None


@pytest.mark.parametrize(("story", "first_seen"), [("FFFFF..", 5), ("FFFFF.", 5), ("FFFFF.F", None)])
def test_another_season_dates_a_loss_unless_the_main_one_shows_it_gone(story, first_seen):
    aside = [list(range(start, len(story), 2)) for start in (1, 0)]
    assert (change_of(story, aside) or [None] * 3)[1] == first_seen


@pytest.mark.parametrize("story", ["yF..", "yFFF..", "yyFF.."])
def test_a_stand_that_grew_and_was_felled_is_lost_when_it_was_felled(story):
    assert change_of(story) == ("vegetation_lost", story.index("."), True)


def test_a_house_that_was_pulled_down_and_replaced_is_rebuilt():
    assert (change_of("H...")[0], change_of("H.BB")[0]) == ("demolished", "rebuilt")


@pytest.mark.parametrize(("chances", "first_seen"), [((0.45, 0.45, 0.8, 0.8), 3), ((0.1, 0.8, 0.45, 0.8), 2)])
def test_a_burn_dates_from_its_scar_and_not_from_the_drying_before_it(chances, first_seen):
    evidence = np.float32([np.nan, *chances]).reshape(1, -1, 1)
    comparisons = Comparisons(evidence, np.ones(evidence.shape, np.uint8), [0], np.arange(5, dtype=np.float32), 0.5)
    assert find_sparse(comparisons, ["burned"]).first_seen == first_seen
