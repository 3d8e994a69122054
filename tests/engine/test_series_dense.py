"""The breaks that a dense series of one index yields."""

import numpy as np
import pytest

from terradelta.engine.series.seasonal import find_breaks

YEAR, BARE = 365.25, 0.15
FOUR_YEARS = np.arange(0, 4, 16 / YEAR)
SUMMERS_THEN_MONTHS = np.concatenate([np.arange(6) + 0.55, np.arange(6, 7.7, 1 / 12)])


def evergreen(years):
    return np.full(years.shape, 0.8)


def deciduous(years):
    return 0.6 - 0.2 * np.cos(2 * np.pi * years)


def dry_woodland(years):
    return np.where(years % 1 < 0.4, 0.75, 0.25)


def crop(years):
    return np.where(abs(years % 1 - 0.55) < 0.2, 0.8, 0.2)


def change_of(plot, years, around=None):
    """The sign of a plot's change and the year in which it was first seen, or None."""
    ndvi = np.column_stack([plot, *[evergreen(years) if around is None else around] * 200])
    ndvi += np.random.default_rng(0).normal(0, 0.02, ndvi.shape)
    onsets, step = find_breaks(ndvi.astype(np.float32), np.float32((years - years[0]) * YEAR))
    return (np.sign(step[0]), years[onsets.first_seen[0]]) if onsets.probability[0] > 0.5 else None


def first(years, since):
    return years[years >= since][0]


@pytest.mark.parametrize("since", [1, 2, 3])
@pytest.mark.parametrize("sign", [-1, 1])
def test_a_yearly_series_that_turns_monthly_dates_its_earliest_changes(since, sign):
    years = SUMMERS_THEN_MONTHS
    plot = np.where((years >= since) == (sign > 0), deciduous(years), BARE)
    assert change_of(plot, years, deciduous(years)) == (sign, first(years, since))


def test_neither_a_hazy_first_summer_nor_a_fields_first_winter_is_a_change():
    years = SUMMERS_THEN_MONTHS
    assert change_of(evergreen(years) - 0.3 * (years < 1), years) is None
    assert change_of(np.where(abs(years % 1 - 0.55) < 0.1, 0.8, 0.2), years) is None


def test_a_first_summers_crop_that_comes_again_is_not_lost():
    years = SUMMERS_THEN_MONTHS
    assert change_of(np.where(np.isin(years // 1, (0, 4)), 0.8, 0.2), years) is None


def test_a_drought_that_has_passed_is_no_loss_but_a_clearing_during_it_is():
    years = np.concatenate([FOUR_YEARS[FOUR_YEARS < 3.5], np.arange(3.5, 3.75, 0.02), [3.8, 3.85, 3.9]])
    forest = deciduous(years) - 0.25 * ((years >= 3.5) & (years < 3.75))
    assert change_of(forest, years, forest) is None
    assert change_of(np.where(years < 3.5, forest, BARE), years, forest) == (-1, 3.5)


@pytest.mark.parametrize("fall", [0.3, 0.6])
def test_a_loss_of_the_whole_scene_is_no_drought(fall):
    forest = evergreen(FOUR_YEARS) - fall * (FOUR_YEARS >= 3.5)
    assert change_of(forest, FOUR_YEARS, forest) == (-1, first(FOUR_YEARS, 3.5))


@pytest.mark.parametrize("cut", [3.2, 3.5, 3.85])
def test_regrowth_that_is_cut_again_is_lost(cut):
    plot = np.where((FOUR_YEARS > 1) & (cut > FOUR_YEARS), 0.8, BARE)
    assert change_of(plot, FOUR_YEARS) == (-1, first(FOUR_YEARS, cut))


@pytest.mark.parametrize("after", [crop(FOUR_YEARS), np.append(evergreen(FOUR_YEARS)[1:], 0.05)])
def test_neither_a_harvest_nor_a_cloud_on_the_last_date_undoes_a_gain(after):
    assert change_of(np.where(FOUR_YEARS > 1.4, after, BARE), FOUR_YEARS)[0] == 1


def test_dry_woodland_that_is_cleared_is_lost():
    woodland = dry_woodland(FOUR_YEARS)
    assert change_of(np.where(FOUR_YEARS < 2.2, woodland, BARE), FOUR_YEARS, woodland) == (-1, first(FOUR_YEARS, 2.2))


@pytest.mark.parametrize("end", [1.55, 1.8, 1.95])
def test_a_crops_second_season_is_no_change(end):
    years = FOUR_YEARS[end > FOUR_YEARS]
    assert change_of(np.where(abs(years % 1 - 0.55) < 0.15, 0.85, BARE), years) is None


def test_a_first_winter_after_summers_is_no_loss_but_a_clearing_in_it_is():
    years = FOUR_YEARS[(abs(FOUR_YEARS % 1 - 0.55) < 0.17) | (FOUR_YEARS > 3.85)]
    forest = np.where(years > 3.85, 0.55, 0.85)
    assert change_of(forest, years, forest) is None
    assert change_of(np.where(years > 3.85, 0.1, forest), years, forest) == (-1, first(years, 3.85))


def test_a_modest_loss_is_found_though_cloud_left_other_weeks_clear_each_year():
    years = np.arange(0, 2, 0.2) + np.repeat([0, 0.1], 5)
    assert change_of(np.where(years < 1, 0.8, 0.5), years) == (-1, first(years, 1))
