"""Grids, polygons and vector files."""

from .letter_case import use_english_capitals
from .proj_data import use_readable_proj_data

use_english_capitals()
use_readable_proj_data()  # before any module here makes a CRS
