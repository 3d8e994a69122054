"""CBERS and Amazonia, as Brazil's space agency delivers them."""

from .base import Sensor

SENSORS = (
    Sensor(
        "cbers",
        "CBERS or Amazonia",
        identifier=r"(?<![A-Za-z])(CBERS_(2B?|4A?)|AMAZONIA_1)_[A-Z0-9]+_\d{8}",
        bands={  # each camera's numbers start elsewhere
            f"B{number}": name
            for first in (1, 5, 13)
            for number, name in enumerate(("blue", "green", "red", "nir"), first)
        },
        stacks=("blue green red nir", "nir red green blue"),
    ),
)
