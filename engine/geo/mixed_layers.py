"""Views of a layer of mixed shapes with heights or measures, a type that pyogrio has no name for and refuses."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyogrio


def list_flattened(source: str) -> Any:
    """The names and types of all the file's layers."""
    quoted = json.dumps(source, ensure_ascii=False)
    command = f"gdal vector set-geom-type --dim XY --of stream {quoted} streamed"
    pipeline = {"type": "gdal_streamed_alg", "command_line": command, "relative_paths_relative_to_this_file": False}
    with _file("view.gdalg.json", json.dumps(pipeline)) as view:
        return pyogrio.list_layers(view)


def read_flattened(read: Callable[..., Any], source: str, layer: str, **options: Any) -> Any:
    """Through a VRT, which unlike the view above keeps the layer's key and its spatial index."""
    text = (
        f'<OGRVRTDataSource><OGRVRTLayer name="{escape(layer)}"><SrcDataSource>{escape(source)}</SrcDataSource>'
        "<GeometryType>wkbUnknown</GeometryType></OGRVRTLayer></OGRVRTDataSource>"
    )
    with _file("view.vrt", text) as view:
        return read(view, **options)


@contextmanager
def _file(name: str, text: str) -> Iterator[str]:
    with TemporaryDirectory() as folder:
        Path(folder, name).write_text(text, encoding="utf-8")
        yield str(Path(folder, name))
