"""Building a card's network, and moving its weights to and from a half-precision file."""

from dataclasses import replace
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from ..errors import TerraDeltaError
from .card import Card
from .catalog import Model, checksum
from .ldgnet.network import LDGNet

ARCHITECTURES = {"ldgnet": LDGNet}


def build_network(card: Card, imagenet: bool = False) -> LDGNet:
    if card.architecture not in ARCHITECTURES:
        raise TerraDeltaError(f"The model {card.name} is a {card.architecture}, which needs a newer TerraDelta.")
    return ARCHITECTURES[card.architecture](len(card.bands), imagenet=imagenet, **card.network)


def load_network(model: Model) -> LDGNet:
    try:
        network = build_network(model.card)
        network.load_state_dict(load_file(model.weights))
    except (SafetensorError, RuntimeError, TypeError) as error:
        raise TerraDeltaError(f"{model.weights} does not match its card; copy both files again.") from error
    return network.eval()


def save_model(network: nn.Module, card: Card, folder: Path) -> Path:
    """Write the weights and their card, and return the card's path."""
    tensors = {}
    for name, tensor in network.state_dict().items():
        # A batch norm's variance can lie outside half precision's range.
        halve = tensor.is_floating_point() and not name.endswith("running_var")
        tensors[name] = (tensor.half() if halve else tensor).cpu().contiguous()
    weights = folder / f"{card.name}.safetensors"
    weights.write_bytes(save(tensors))
    replace(card, sha256=checksum(weights)).save(weights.with_suffix(".json"))
    return weights.with_suffix(".json")
