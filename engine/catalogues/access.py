"""Getting at an asset: the name by which GDAL opens it, its signature, and the keys to a bucket."""

import os
import re
import threading
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote, urlsplit

from ...errors import TerraDeltaError
from .assets import Asset
from .items import Item, read_items
from .sources import is_address
from .web import TIMEOUT, asking, read_json

SIGNED_STORES = (".blob.core.windows.net",)
"""The hosts for whose files the Planetary Computer gives signatures."""
RENEW_BEFORE = timedelta(minutes=5)
_PLANETARY_COMPUTER = re.compile(r"(.+/api)/stac/v1/collections/")
_BUCKET_HOSTS = {"eodata": "eodata.dataspace.copernicus.eu"}
_OVER_THE_NETWORK = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_TIMEOUT": TIMEOUT,
    "GDAL_HTTP_MAX_RETRY": 4,
    "GDAL_HTTP_RETRY_DELAY": 1,
    "CPL_VSIL_CURL_NON_CACHED": "/vsi",  # or a refusal would be remembered
}


class Access:
    """One job's signatures. They are kept in memory alone, and any thread may ask."""

    def __init__(self) -> None:
        self._tokens: dict[str, tuple[str, datetime]] = {}
        self._fresh: dict[Item, Item] = {}
        self._asking = threading.Lock()

    def locate(self, item: Item, asset: Asset) -> tuple[str, dict[str, Any]]:
        """GDAL's name for the asset as of now, and the options with which to read it."""
        href = self._fresh.get(item, item).feature["assets"].get(asset.key, {}).get("href", asset.href)
        if asset.in_bucket and _has_keys() and os.environ.get("AWS_REQUEST_PAYER"):
            href = asset.in_bucket
        if href.startswith("s3://"):
            return f"/vsis3/{href.removeprefix('s3://')}", _OVER_THE_NETWORK | _bucket_options(urlsplit(href).netloc)
        if is_address(href):
            return f"/vsicurl/{self.signed(item, href)}", _OVER_THE_NETWORK
        if not os.path.isfile(href):
            raise TerraDeltaError("{item} names {href}, which is not in reach.", item=item.id, href=href)
        return href, {}

    def signed(self, item: Item, href: str) -> str:
        if not (service := _token_service(item, href)):
            return href
        with self._asking:
            if service not in self._tokens or self._tokens[service][1] <= datetime.now(UTC):
                self._tokens[service] = _new_token(service)
            return f"{href.partition('?')[0]}?{self._tokens[service][0]}"

    def renew(self, item: Item, asset: Asset) -> bool:
        """After a refusal; False if the asset has no signature. A catalogue that signs links gives fresh ones."""
        with self._asking:
            if service := _token_service(item, asset.href):
                self._tokens.pop(service, None)
            elif item.address and urlsplit(asset.href).query:
                self._fresh[item] = read_items(item.address)[0]
            else:
                return False
        return True


def _token_service(item: Item, href: str) -> str | None:
    found = _PLANETARY_COMPUTER.match(item.address)
    if not found or not (urlsplit(href).hostname or "").endswith(SIGNED_STORES):
        return None
    return f"{found[1]}/sas/v1/token/{quote(str(item.feature.get('collection')), safe='')}"


def _new_token(service: str) -> tuple[str, datetime]:
    """With the time at which to ask for the next."""
    answer = read_json(service)
    with asking(service):
        now, expiry = datetime.now(UTC), datetime.fromisoformat(answer["msft:expiry"])
        return answer["token"], expiry - min(RENEW_BEFORE, (expiry - now) / 2)


def _has_keys() -> bool:
    return bool(os.environ.get("AWS_ACCESS_KEY_ID") and os.environ.get("AWS_SECRET_ACCESS_KEY"))


def _bucket_options(bucket: str) -> dict[str, Any]:
    """With the environment's keys, or with none. Left to look for some, GDAL would ask a cloud's metadata address."""
    options: dict[str, Any] = {} if _has_keys() else {"AWS_NO_SIGN_REQUEST": "YES"}
    if bucket in _BUCKET_HOSTS and "AWS_S3_ENDPOINT" not in os.environ:
        options |= {"AWS_S3_ENDPOINT": _BUCKET_HOSTS[bucket], "AWS_VIRTUAL_HOSTING": "FALSE"}
    return options
