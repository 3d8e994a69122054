"""What a sensor's module says of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ..labels import is_number
from ..probe import Probe
from ..product import Product, Scaling


@dataclass(frozen=True)
class Sensor:
    name: str
    """What the analyst calls it, and a run records."""
    title: str
    identifier: str
    """A pattern of its maker's product names and tags. A file that matches is believed."""
    nickname: str = "(?!)"
    """A pattern of what people call it. A file that matches is checked against its pixels."""
    metres: tuple[tuple[float, float], ...] = ()
    """The ranges of pixel size in which it usually comes."""
    bands: Mapping[str, str] = field(default_factory=dict)
    """The common name of each band number."""
    stacks: tuple[str, ...] = ()
    """The orders in which its bands are stacked without names, the likeliest first: codes, parted by spaces."""
    rare_stacks: tuple[str, ...] = ()
    """Further orders, which are weighed only if this is the likeliest sensor."""
    scalings: tuple[Scaling, ...] = ()
    """The ways in which it stores reflectance, the likeliest first. The pixels choose among them."""
    describe: Callable[[Product, Probe], Product] = lambda product, probe: product
    """Adds what its metadata says: the order of the bands, their scaling, masks and the time."""

    def band_name(self, code: str) -> str | None:
        return self.bands.get(code) if is_number(code) else code

    def orders(self, count: int, rare: bool = False) -> list[list[str]]:
        stacks = (stack.split() for stack in (self.rare_stacks if rare else self.stacks))
        return [[self.band_name(code) or "" for code in stack] for stack in stacks if len(stack) == count]

    def is_stacked_as(self, codes: set[str]) -> bool:
        """Whether these are a usual choice of its bands."""
        return any(codes == set(stack.split()) for stack in self.stacks)

    def comes_at(self, metres: float | None) -> bool:
        return metres is not None and any(finest <= metres <= coarsest for finest, coarsest in self.metres)
