"""Moving models in and out of the analyst's folder. Standard library only, for the plugin does it too."""

from __future__ import annotations

import hashlib
import json
import os
import zipfile
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from ..errors import TerraDeltaError
from .card import Card
from .catalog import Model, claim_name, home

MOST_BYTES = 2**30
"""The largest zoo model is a fifth of this."""
BIFOLD_MODELS = tuple(f"resnet{depth}-{bands}-v0.2.0" for depth in (18, 50, 101) for bands in ("s2", "all", "s1"))
"""Those that can be downloaded."""


def import_model(path: Path) -> Model:
    """From a ZIP that `export_model` made, or from a card or weights with the other beside it."""
    if path.suffix.lower() == ".zip":
        card, weights = _unzip(path)
    else:
        source = Model.at(path)
        source.verify()
        card, weights = source.card, source.weights.read_bytes() if source.card.learned else b""
    if not card.learned or hashlib.sha256(weights).hexdigest() != card.sha256:
        raise TerraDeltaError("{path} holds no weights that match its card; export the model again.", path=path)
    return Model.at(store_model(card, weights, claim_name(card.name)))


def store_model(card: Card, weights: bytes, folder: Path) -> Path:
    """Write both of a model's files or neither, and return the card's path. The card moves into place last."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".adding-", dir=folder) as scratch:
            files = [Path(scratch, card.name + suffix) for suffix in (".safetensors", ".json")]
            files[0].write_bytes(weights)
            replace(card, sha256=hashlib.sha256(weights).hexdigest()).save(files[1])
            for file in files:
                file.replace(folder / file.name)
    except OSError as error:
        raise TerraDeltaError(
            "{model} cannot be saved in {folder} ({reason}); check its access and room, and try again.",
            model=card.name,
            folder=folder,
            reason=error.strerror,
        ) from error
    return folder / files[1].name


def export_model(model: Model, path: Path) -> None:
    if not model.card.learned:
        raise TerraDeltaError(
            "{model} has no weights, and comes with every TerraDelta; export another.", model=model.card.name
        )
    model.verify()
    if not os.access(path.parent, os.W_OK):
        raise TerraDeltaError("{path} cannot be written; choose a folder that exists and allows it.", path=path)
    with TemporaryDirectory(prefix=".exporting-", dir=path.parent) as scratch:
        with zipfile.ZipFile(Path(scratch, path.name), "w", zipfile.ZIP_DEFLATED) as archive:
            for file in (model.weights.with_suffix(".json"), model.weights):
                archive.write(file, f"{model.card.name}{file.suffix}")
        Path(scratch, path.name).replace(path)


def delete_model(model: Model) -> None:
    if model.weights.parent != home() / "models":
        raise TerraDeltaError(
            "{model} is not among your own models, which are all that can be deleted.", model=model.card.name
        )
    model.weights.with_suffix(".json").unlink()
    model.weights.unlink(missing_ok=True)


def _unzip(path: Path) -> tuple[Card, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePosixPath(m.filename).suffix: m for m in archive.infolist() if "__MACOSX" not in m.filename}
            if any(member.file_size > MOST_BYTES for member in members.values()):
                raise TerraDeltaError("{path} holds a file of over 1 GB, which is more than any model.", path=path)
            return Card.from_fields(json.loads(archive.read(members[".json"]))), archive.read(members[".safetensors"])
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise TerraDeltaError(
            "{path} is not an exported model; choose a ZIP of a card and its weights.", path=path
        ) from error
