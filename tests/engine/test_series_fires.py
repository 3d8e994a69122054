"""The fires that a dense series shows from one clear date to the next."""

import numpy as np
import pytest

from terradelta.engine.series.fresh_scars import find_fresh_scars

DRY_GRASS = np.array([0.24, 0.26, 0.14, 0.11])
LOOKS = {
    ".": DRY_GRASS,
    "#": [0.17, 0.25, 0.11, 0.09],
    "s": [0.1, 0.14, 0.09, 0.08],
    "c": [0.33, 0.25, 0.2, 0.18],
    "b": [0.24, 0.36, 0.22, 0.16],
    "?": [np.nan] * 4,
}
"""Near- and short-wave infrared, red and green."""


def fire_in(story):
    """A letter for every other month: # for char, Shadow, thin Cloud, Bare soil, ? if masked, or a dot for grass."""

    def read_spectrum(date):
        values = DRY_GRASS[:, None, None] * np.random.default_rng(date).normal(1, 0.01, (4, 40, 40))
        values[:, 10:26, 10:26] = np.reshape(LOOKS[story[date]], (4, 1, 1))
        return np.sqrt(values, dtype=np.float32)

    found = find_fresh_scars(np.arange(len(story), dtype=np.float32) * 61, read_spectrum, 1)
    plot = np.s_[18, 18]
    return (
        (found.last_unchanged[plot], found.first_seen[plot], found.confirmed[plot]) if found.probability[plot] else None
    )


@pytest.mark.parametrize(
    ("story", "fire"),
    [
        ("..c..##", (4, 5, True)),
        ("...####", (2, 3, True)),
        ("...##.......", (2, 3, True)),
        ("...?#c#", (2, 4, True)),
        ("....#", (3, 4, False)),
    ],
)
def test_a_fire_in_dry_grass_is_found_though_it_heals(story, fire):
    assert fire_in(story) == fire


@pytest.mark.parametrize("story", ["...s...", "c.....", "...c...", "...bbb", "..##....##..", "#.....##...."])
def test_a_shadow_a_cloud_a_clearing_or_a_field_that_is_dark_each_year_is_no_fire(story):
    assert fire_in(story) is None
