"""Searching a catalogue for the items over an area."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date
from urllib.parse import quote, urlsplit

import shapely
from pystac_client import Client
from pystac_client.exceptions import APIError

from ...errors import TerraDeltaError
from ...i18n import tr
from ..events import Progress, ProgressCallback
from ..geo.grid import WGS84
from ..geo.wrapping import intersect
from .items import Item, parse_item
from .known import CATALOGUES, IMAGERY, USUAL_IMAGERY, known_catalogue
from .passes import WORLD
from .sources import is_address
from .web import TIMEOUT, asking, connection

PAGE, MOST_ITEMS = 100, 2000
_ANALYSIS_READY = re.compile(r"(?i)l2|rtc|sr\b")


@dataclass(frozen=True)
class Collection:
    client: Client
    address: str
    """The catalogue's."""
    id: str

    def search(
        self, area: shapely.Geometry, first: date, last: date, progress: ProgressCallback
    ) -> tuple[list[Item], list[str]]:
        """The items, and what is wrong with each that cannot be used. Only the area's bounding box is sent."""
        box = shapely.geometry.mapping(intersect(area.envelope, WORLD, WGS84))
        period = f"{first}T00:00:00Z/{last}T23:59:59Z"
        items, problems, count = {}, [], 0
        with asking(self.address):
            search = self.client.search(collections=[self.id], intersects=box, datetime=period, limit=PAGE)
            for page in search.pages_as_dicts():
                count += len(page["features"])
                if max(count, page.get("numberMatched") or 0) > MOST_ITEMS:
                    raise TerraDeltaError(
                        "More than {most:,} scenes match; choose a shorter period or a smaller area.", most=MOST_ITEMS
                    )
                progress(Progress(tr("Searching")))
                for feature in page["features"]:
                    try:
                        item = parse_item(feature, self.address)
                    except TerraDeltaError as problem:
                        problems.append(str(problem))
                    else:
                        items[item.id] = replace(item, address=with_query(self._address_of(item), self.address))
            if not count and self._is_unknown():
                raise TerraDeltaError("The catalogue has no collection “{name}”; check its spelling.", name=self.id)
        return [item for item in items.values() if item.time.date() <= last and item.end.date() >= first], problems

    def _is_unknown(self) -> bool:
        """A search of a collection that does not exist just finds nothing."""
        with suppress(APIError):  # a gateway may let only searches through
            return self.client.conforms_to("COLLECTIONS") and self.client.get_collection(self.id) is None
        return False

    def _address_of(self, item: Item) -> str:
        root = self.address.partition("?")[0].rstrip("/")
        return item.address or f"{root}/collections/{quote(self.id, safe='')}/items/{quote(item.id, safe='')}"


def with_query(address: str, catalogue: str) -> str:
    """A key in the catalogue's address opens its items too. It goes to no other host."""
    own, root = urlsplit(address), urlsplit(catalogue)
    return own._replace(query=root.query).geturl() if root.query and own.netloc == root.netloc else address


@contextmanager
def open_collection(catalog: str | None, collection: str | None) -> Iterator[Collection]:
    known = known_catalogue(catalog, collection)
    address = known.address if known else str(catalog).strip()
    if not is_address(address):
        raise TerraDeltaError(
            "{catalog} is no catalogue; give an address that starts with https://, or one of {names}.",
            catalog=catalog,
            names=", ".join(CATALOGUES),
        )
    stac_io = connection(address)
    with stac_io.session, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pystac")  # of what a server does not conform to
        with asking(address):
            client = Client.from_file(address.partition("?")[0], stac_io=stac_io, timeout=TIMEOUT)
            if not client.conforms_to("ITEM_SEARCH"):
                raise TerraDeltaError(
                    "{address} cannot be searched; give a STAC API, or use its items' addresses as dates.",
                    address=address,
                )
            listed = known and known.collections.get((collection or USUAL_IMAGERY).lower())
            name = listed or _collection_in(client, collection)
        yield Collection(client, address, name)


def _collection_in(client: Client, wanted: str | None) -> str:
    kind = IMAGERY.get((wanted or USUAL_IMAGERY).lower())
    if wanted and not kind:
        return wanted
    names = sorted(collection.id for collection in client.get_collections())
    alike = [name for name in names if kind and re.search(kind.pattern, name)]
    if wanted in names:
        return str(wanted)
    if alike or (len(names) == 1 and not wanted):
        return max(alike or names, key=lambda name: bool(_ANALYSIS_READY.search(name)))
    raise TerraDeltaError(
        "The catalogue has no {imagery}; choose one of its collections: {names}.",
        imagery=wanted or USUAL_IMAGERY,
        names=", ".join(names[:20]),
    )
