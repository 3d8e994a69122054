"""Keeping passwords and tokens out of records and messages. Standard library only.

An address keeps whatever says which image it means, and loses what only grants access, so that it reads the same
under a fresh signature. A value that could be either becomes a digest, which hides it and still tells two apart.
"""

from __future__ import annotations

import hashlib
import os
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

HIDDEN = "***"

_TELLTALE_WORDS = (
    r"token|secret|passw(?:or)?d|passphrase|pwd|signature|credential|authoriz|cookie|jwt|hmac|sess(?:ion)?[_-]?id"
    r"|(?:api|access|account|auth|private|subscription)[_-]?key|connection_string"
)
_SECRET_NAME = re.compile(rf"(?i).*(?:{_TELLTALE_WORDS}).*|sig|sas|pass|auth|header[._].*")
_SIGNATURE_PART = re.compile(
    r"(?i)x-(?:amz|goog)-.*|response-.*|exp(?:ires|iry)?|policy|key-?pair-?id|keyname|(?:google|oss)access\w*"
    r"|s(?:v|s|rt?|pr?|e|t|ip?|dd|k\w+|[au]oid|cid|es)|rsc\w"  # Azure's
)
_NAMING = re.compile(
    r"(?i)(?:(?:scene|item|product|coverage|file|image|asset|version|dataset|granule)[_-]?)?(?:id|name)"
    r"|(?:scene|item|product|coverage|file|image|asset|dataset|collection|layer|band|style|tile)s?|path|url|href|map"
    r"|date(?:time)?|time|year|version|generation|snapshot|bbox|subset|[cs]rs|format|service|request|expression|bidx"
)
_AMBIGUOUS = re.compile(r"(?i)key|k|code|session|sid|ticket|hash|pin|pw")
_PLAIN = re.compile(r"[a-z]{0,7}|[-\d.,]{1,8}|(?:[a-z]+[_/-])?(?:19|20)\d\d(?:[_/-](?:\d\d|[a-z]+))*|\$?\{\w+\}")
"""Too simple for a token: a short word or number, a date, or a template's placeholder."""
_FILE = re.compile(r"(?i)\.(?:tiff?|jp2|vrt|nc|hdf|h5|img|png|jpe?g|xml|zip|tar|gz|gpkg|(?:geo)?json|zarr)$")

_QUERY = (
    r"(?m)(?P<place>(?:://|/vsi)[^?\s]*(?: [^?\s:]+){0,3}?\.\w+|(?:://|/vsi)[^?\s]*|(?=\?[\w.-]+=))\?"
    r"(?P<query>(?:(?:(?!\s[^\s&]*://)[^&\n<])*&)*(?:\$?\{\w+\}|.)*?)"
)
_GDAL_GOES_ON = r"\}(?!\w)|</|\|\w+[:=]|\?(?:bands|a_\w+)=|!(?=[\w./-]+\.\w{2,4}\b)|\":\S"
"""What follows an address inside a longer name, such as the member of an archive."""
_SENTENCE_GOES_ON = (
    r":\s|[\"'][,:)\]]|[\"'.,:)\]]{0,4}[ \t\r]?$|[\"'.,;)]{0,4}\s"
    r"(?:\S+://|/vsi|(?:is|was|has|does|did|can|cannot|could|not|failed|returned|and|or|in|with)\b)"
)
"""A value may hold spaces and quotes, so in a sentence the last one runs on until one of these."""
_QUERY_IN_ADDRESS = re.compile(rf"{_QUERY}(?={_GDAL_GOES_ON}|$)")
_QUERY_IN_SENTENCE = re.compile(rf"{_QUERY}(?={_GDAL_GOES_ON}|{_SENTENCE_GOES_ON})")
_ADDRESS = re.compile(r"(?:/vsi|[\w+]+:\S)[^\n]*")
_OTHER_SECRETS = (
    (r"(?i)(ftps?://[^/\s:@]*):(?!\d+/)\S*@", r"\1@"),  # the user's name may choose the folder
    (r"(?i)(?<!ftp)(?<!ftps)://[^/\s:@]*:(?!\d+/)(?:[^/\n]*|[^\s?]*)@", "://"),  # a login in front of a host
    (r"(?i)(https?://)[^/\s?]*@", r"\1"),
    (rf"(?i)(://\S*?)(?:[;#](?:[\w.-]*(?:{_TELLTALE_WORDS})[\w.-]*|sid)=[^\s;?/]*[^\s;?/\"'.,:)}}])+", r"\1"),
    (rf"(?i)(://\S*/[\w.-]*(?:{_TELLTALE_WORDS})[\w.-]*=)[^\s/]+", rf"\1{HIDDEN}"),  # as a folder
    (
        rf"(?i)(%(?:3F|26)[\w.-]*(?:{_TELLTALE_WORDS}|sig)%3D)(?:(?!%26)[\w%.~+/-])+",  # in an encoded query
        rf"\1{HIDDEN}",
    ),
    (r"(?<=/)\((?:[A-Z]\([\w-]+\))+\)/", ""),  # an ASP.NET session
    (r"(?i)\b(geor(?:aster)?:\w+[/,])[^@,\s]+", rf"\1{HIDDEN}"),  # Oracle
    (r"(?is)<(UserPwd|Cookie|Password)>.*?</\1>", ""),  # in a GDAL service description
    (r"(?i)\b((?:authorization|cookie|x-[\w-]*(?:key|token)): ?)[^\n\"']+", rf"\1{HIDDEN}"),  # a header
    (
        rf"(?i)(?<![\w/\\.-])([\w.-]*(?:{_TELLTALE_WORDS})[\w.-]*(?: ?= ?|[\"']: ?(?=[\"'])))(?!\*\*\*)"
        r"(?:'(?:\\+[^\\]|[^'\\])*'|\"(?:\\.|[^\"\\])*\"|\{[^}]*\}|[^\s&;|]+)",
        rf"\1{HIDDEN}",
    ),  # a setting, as in a database's address
)
_WEB_TOKEN = re.compile(r"\beyJ[\w-]+\.[\w-]+\.[\w-]+")
_OUTLINE = re.compile(r"(?:MULTI)?POLYGON \([-+., ()0-9e]*")
"""Megabytes of it may be in a record."""
_MISLEADING: dict[str, str] = {}
"""Queries seen so far whose end cannot be told in a sentence, and what is shown of each."""


def expect(value: Any) -> None:
    """Note a job's addresses, so that each is hidden whole in any text, even if its token reads like a sentence."""
    if isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            expect(item)
    elif isinstance(value, str) and _ADDRESS.fullmatch(value):
        for address in _QUERY_IN_ADDRESS.finditer(value):
            if redact(address[0]) != _redact_query(address):
                _MISLEADING[f"?{address['query']}"] = _redact_query(address)[len(address["place"]) :]


def redact(text: str) -> str:
    """Any text that may hold addresses, such as a line of a log."""
    return _redact(text, _QUERY_IN_SENTENCE)


def redact_all(value: Any) -> Any:
    """Redact each string in a structure of dictionaries, lists and tuples. One that begins as an address is one."""
    if isinstance(value, dict):
        return {redact_all(key): redact_all(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [redact_all(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, str):
        return _redact(value, _QUERY_IN_ADDRESS if _ADDRESS.fullmatch(value) else _QUERY_IN_SENTENCE)
    return value


def redact_error(error: BaseException) -> None:
    """Make an error fit for any traceback: redact its message, and drop the causes from one that would still tell."""
    if redact(str(error)) != str(error):
        if hasattr(error, "errmsg"):  # GDAL's own
            error.errmsg = redact(error.errmsg)
        with suppress(AttributeError):  # some errors' args cannot be set
            error.args = tuple(redact(part) if isinstance(part, str) else redact_all(part) for part in error.args)
        if isinstance(error, OSError) and error.filename:
            error.filename = redact_all(str(error.filename))
    if cause := error.__cause__ or error.__context__:
        redact_error(cause)
        if redact(str(cause)) != str(cause):
            error.__cause__ = error.__context__ = None


def _redact(text: str, query: re.Pattern[str]) -> str:
    """The path of a local file stays, whatever it looks like."""
    if text.isidentifier() or _OUTLINE.fullmatch(text):  # most of a record, and neither can hold a secret
        return text
    shown = text
    for known in sorted(_MISLEADING, key=len, reverse=True):
        shown = shown.replace(known, _MISLEADING[known])
    shown = query.sub(_redact_query, shown)
    for pattern, replacement in _OTHER_SECRETS:
        shown = re.sub(pattern, replacement, shown)
    shown = _WEB_TOKEN.sub(lambda token: _digest(token[0]), shown)
    return text if shown == text or os.path.exists(text) else shown


def _redact_query(address: re.Match[str]) -> str:
    place, query = address["place"], address["query"]
    separator = "&amp;" if "&amp;" in query else "&"
    parameters = [parameter.partition("=") for parameter in query.split(separator)]
    signed = any(re.search(r"(?i)^sig$|signature$", name) for name, _, _ in parameters)
    kept, secrets = [], []
    for name, equals, value in parameters:
        if not equals:
            kept.append(_redact_value("", name))
        elif signed and _SIGNATURE_PART.fullmatch(name):
            continue
        elif _SECRET_NAME.fullmatch(unquote(name)) and not _FILE.search(value) and not value.startswith(HIDDEN):
            secrets.append((name, value))
        else:
            kept.append(f"{name}={_redact_value(name, value)}")
    if not (
        any(kept) or signed or _FILE.search(place.partition(";")[0])
    ):  # as in /download?token=, it names the image too
        kept = [f"{name}={_digest(value)}" for name, value in secrets]
    return f"{place}?{separator.join(kept)}" if any(kept) or not query else place


def _redact_value(name: str, value: str) -> str:
    decoded = unquote(value)
    if value.startswith(HIDDEN):
        return value
    if "://" in decoded or _NAMING.fullmatch(name):
        shown = redact(decoded)
        return value if shown == decoded else shown if value == decoded else quote(shown, safe="*")
    if _SECRET_NAME.fullmatch(name) or "=" in decoded:
        return _digest(value)
    first_word = value.partition(" ")[0]
    plain = not _AMBIGUOUS.fullmatch(name) and _PLAIN.fullmatch(first_word)
    return value if plain or _FILE.search(first_word) else _digest(value)


def _digest(secret: str) -> str:
    return HIDDEN + hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:12]
