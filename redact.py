"""Keeping passwords and tokens out of records and messages. Standard library only."""

from __future__ import annotations

import re
from typing import Any

_SECRETS = (
    (re.compile(r"(?<=://)[^/\s]*@"), ""),  # a login in front of a host
    (re.compile(r"(://[^?\s]*|(?=\?[\w.-]+=))\?[^\s\"<]*[^\s\"<:,.']"), r"\1"),  # a query, which may be all signature
    (re.compile(r"(?i)\b(password|passwd|pwd|userpwd|token|api_?key|secret)=('[^']*'|[^\s&;]+)"), r"\1=***"),
    (re.compile(r"(?is)<(UserPwd)>.*?</\1>"), ""),  # a login in a GDAL service description
)


def redact(text: str) -> str:
    for pattern, replacement in _SECRETS:
        text = pattern.sub(replacement, text)
    return text


def redact_all(value: Any) -> Any:
    """Redact each string in a structure of dictionaries and lists."""
    if isinstance(value, dict):
        return {key: redact_all(item) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_all(item) for item in value]
    return redact(value) if isinstance(value, str) else value
