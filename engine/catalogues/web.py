"""Asking a catalogue for JSON: patiently, through the proxy that the environment names, and with errors in words."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pystac import STACError, STACTypeError
from pystac_client.exceptions import APIError
from pystac_client.stac_api_io import StacApiIO
from urllib3 import Retry

from ...errors import TerraDeltaError

TIMEOUT = 60
"""Seconds."""
RETRY = Retry(
    total=5,
    connect=1,
    read=1,
    backoff_factor=0.5,
    status_forcelist=(429, 502, 503, 504),
    allowed_methods=None,  # a search is a POST, and safe to repeat
    raise_on_status=False,
)


class _Connection(StacApiIO):
    def json_loads(self, txt: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Some gateways send an error with status 200. It would pass for the end of a search's pages."""
        document = super().json_loads(txt, *args, **kwargs)
        if not document.keys() & {"type", "links", "features", "collections"}:
            raise ValueError("not STAC")
        return document


def connection(address: str = "") -> StacApiIO:
    """Whatever query the address has, such as a key, goes with every request."""
    return _Connection(parameters=dict(parse_qsl(urlsplit(address).query)), timeout=TIMEOUT, max_retries=RETRY)


def read_json(address: str) -> Any:
    stac_io = connection()
    with asking(address), stac_io.session:
        return json.loads(stac_io.request(address))


@contextmanager
def asking(address: str) -> Iterator[None]:
    """What a server said is left out of the message: it may be a whole page, or repeat a secret."""
    try:
        yield
    except APIError as error:
        raise _refusal(address, getattr(error, "status_code", None)) from None
    except (STACError, STACTypeError, ValueError, KeyError, TypeError, AttributeError):
        raise TerraDeltaError("{address} did not answer in STAC; check the address.", address=address) from None


def _refusal(address: str, status: int | None) -> TerraDeltaError:
    if status is None:
        return TerraDeltaError(
            "{address} cannot be reached; check the address, the connection and the proxy.", address=address
        )
    if status in (401, 403, 407):
        return TerraDeltaError("{address} refused access ({status}); check your login.", address=address, status=status)
    if status == 404:
        return TerraDeltaError("{address} was not found; check the address.", address=address)
    if status == 429:
        return TerraDeltaError("{address} is limiting requests; try again in a few minutes.", address=address)
    return TerraDeltaError("{address} failed with error {status}; try again later.", address=address, status=status)
