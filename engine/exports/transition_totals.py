"""The changed area by transition, after review."""

from collections.abc import Iterable

from ..runs.files import TRANSITIONS
from ..runs.run import Run
from ..runs.transition_table import Transition, Transitions
from ..runs.verdicts import REJECTED
from .findings import Batch


def reviewed_transitions(run: Run, batches: Iterable[Batch]) -> list[Transition]:
    """Empty if the run's dates are not labelled. A change that the analyst drew is unlabelled, unless it is a burn."""
    transitions = Transitions()
    for batch in batches if run.has(TRANSITIONS) else ():
        stands = batch.rows.fields["verdict"] != REJECTED
        transitions.add({name: column[stands] for name, column in batch.rows.fields.items()})
    return transitions.table()
