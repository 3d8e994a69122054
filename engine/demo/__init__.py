"""The demo: a pair to try the product on, and a picture of what it found."""

import os
from pathlib import Path

SAMPLE = Path(os.environ.get("TERRADELTA_SAMPLES", "../shared/samples"), "levir_texas").resolve()
"""A real pair with its truth. It is not part of the project, and may be absent."""
