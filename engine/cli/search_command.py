"""The command that finds imagery."""

from argparse import ArgumentParser, Namespace

from ...errors import TerraDeltaError
from ..catalogues.known import CATALOGUES, IMAGERY, USUAL_IMAGERY
from ..inputs import area_in, path_of
from ..job import SearchJob
from ..periods import Period
from .run_commands import run_and_print


def search(options: Namespace) -> None:
    """List the scenes that a STAC catalogue has of an area, and mark the best."""
    if len(options.starts) != len(options.ends):
        raise TerraDeltaError("Give a --to for each --from.")
    periods = [Period(start, end) for start, end in zip(options.starts, options.ends, strict=True)]
    if area := area_in(options.aoi):
        work = SearchJob(area, periods, options.catalog, options.collection, options.dates, options.out)
        run_and_print(work, options.json)


def add_search_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--aoi", required=True, metavar="FILE", help="polygons of the area")
    day = {"required": True, "action": "append", "metavar": "DATE"}
    again = "give --from and --to twice for a pair"
    add("--from", dest="starts", help=f"as in 2024-06-30, 2024-06 or 2024; {again}", **day)  # type: ignore[arg-type]
    add("--to", dest="ends", help="the period includes it", **day)  # type: ignore[arg-type]
    known = f"{', '.join(CATALOGUES)} or any address (default: one that is free)"
    add("--catalog", type=path_of, metavar="NAME", help=known)
    add("--collection", metavar="NAME", help=f"{', '.join(IMAGERY)} or the catalogue's own (default: {USUAL_IMAGERY})")
    add("--dates", type=int, metavar="N", help="choose this many clear scenes across the period, to monitor")
    saved = "save the area of each chosen scene there, joined and with its cloud filled"
    add("--out", type=path_of, metavar="FOLDER", help=saved)
