"""Whether a code in a reference raster is a class of change, as any but 0 should be.

Partly labelled references often have 1 for unchanged ground and 0 for the unlabelled rest, or 255 for that rest.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import TerraDeltaError

ZERO, SUSPECT, OTHER, UNKNOWN = range(4)
"""The kinds of ground: without a code, with the doubtful one, with any other, and what does not count."""
FAR_LESS = 1 / 5


class CodeEvidence:
    def __init__(self, code: float) -> None:
        self._code = code
        self._pixels, self._marked, self._borders = np.zeros((3, 4), np.int64)
        """For each kind of ground. Its borders are those with the other codes."""

    def add(self, codes: NDArray[Any], marked: NDArray[np.bool_], known: NDArray[np.bool_]) -> None:
        """A block of the reference, and what the run `marked` there."""
        ground = np.select([~known, codes == 0, codes == self._code], [UNKNOWN, ZERO, SUSPECT], OTHER)
        self._pixels += np.bincount(ground.ravel(), minlength=4)
        self._marked += np.bincount(ground[marked], minlength=4)
        for turned in (ground, ground[::-1], ground.T, ground.T[::-1]):
            self._borders += np.bincount(turned[1:][turned[:-1] == OTHER], minlength=4)

    def refuse_if_doubtful(self, reference: str) -> None:
        """A code is doubtful if it is the commonest, and the run agrees only with the others."""
        is_commonest = self._pixels[SUSPECT] - self._marked[SUSPECT] > self._pixels[OTHER]
        if not (is_commonest and self._share_marked(SUSPECT) < FAR_LESS * self._share_marked(OTHER)):
            return
        if self._code != 1:
            raise TerraDeltaError(
                "In {reference}, {code:g} seems not to mean change: it is the commonest code, and the run marks little "
                "of it. If it is unlabelled ground, make it nodata; if it is change, give all changes one code.",
                reference=reference,
                code=self._code,
            )
        if not self._is_zero_unchanged():
            raise TerraDeltaError(
                "In {reference}, 1 seems not to mean change: the run marks little of it, and 0 may be unlabelled. "
                "If 1 is unchanged ground, make it 0, and unlabelled ground nodata; if it is change, give all changes "
                "one code.",
                reference=reference,
            )

    def _is_zero_unchanged(self) -> bool:
        """Then 1 need not be. The changes lie in unchanged ground, and the run leaves it alone.

        Where no change touches 1, its patches may just as well be samples of unchanged ground.
        """
        holds_changes = self._borders[ZERO] > FAR_LESS * self._borders[SUSPECT] > 0
        holds_few_marks = self._marked[ZERO] < self._marked[OTHER]
        is_quiet = self._share_marked(ZERO) < FAR_LESS * self._share_marked(SUSPECT, OTHER)
        return bool(holds_changes and holds_few_marks and is_quiet)

    def _share_marked(self, *kinds: int) -> float:
        return float(self._marked[list(kinds)].sum() / max(self._pixels[list(kinds)].sum(), 1))
