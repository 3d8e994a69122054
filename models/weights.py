"""Building a card's network, and moving its weights to and from a file."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from ..errors import TerraDeltaError
from .card import FIRST_PASS, Card
from .catalog import Model
from .classifiers.zoo import build_classifier
from .ldgnet.first_pass import FirstPassNetwork
from .ldgnet.heads import SubPixelHead
from .ldgnet.network import LDGNet
from .library import store_model
from .storage import FULL_PRECISION, pack, unpack


def build_network(card: Card, imagenet: bool = False) -> nn.Module:
    try:
        if card.architecture == "ldgnet":
            return LDGNet(len(card.bands), imagenet=imagenet, **card.network)
        if card.architecture == FIRST_PASS:
            return FirstPassNetwork(len(card.bands), imagenet=imagenet, **card.network)
        return build_classifier(card.architecture, card.bands, len(card.classes), imagenet=imagenet, **card.network)
    except TypeError as error:
        raise TerraDeltaError(
            "{architecture} cannot take the network options {network}.",
            architecture=card.architecture,
            network=card.network,
        ) from error


def load_network(model: Model) -> nn.Module:
    try:
        network = build_network(model.card)
        network.load_state_dict(unpack(load_file(model.weights)))
    except (SafetensorError, RuntimeError) as error:
        raise TerraDeltaError(
            "{weights} does not match its card; copy both files again.", weights=model.weights
        ) from error
    return network.eval()


@torch.no_grad()
def inherit_weights(network: nn.Module, card: Card, parent: Model) -> None:
    """Start a card's network from another model of the same architecture.

    The card may add bands after the parent's, which start with no say, and may have other classes or heads.
    A first pass takes LDGNet's encoder.
    """
    inherited, own = load_network(parent).state_dict(), network.state_dict()
    bands = len(parent.card.bands)
    if isinstance(network, FirstPassNetwork) and parent.card.architecture == "ldgnet":
        inherited = {name: inherited[name] if name.startswith("encoder.") else own[name] for name in own}
    elif isinstance(network, LDGNet):
        inherited = _with_heads_of(network, inherited)
    if inherited.keys() != own.keys() or card.architecture not in (parent.card.architecture, FIRST_PASS):
        raise TerraDeltaError(
            "{name} has other modules than the recipe; start from another model.", name=parent.card.name
        )
    if card.bands[:bands] != parent.card.bands:
        raise TerraDeltaError(
            "The recipe's bands must begin with {name}'s: {names}.",
            name=parent.card.name,
            names=", ".join(parent.card.bands),
        )
    output = [name.rpartition(".")[0] for name in own][-1] if list(card.classes) != list(parent.card.classes) else None
    for name, tensor in inherited.items():
        if name.rpartition(".")[0] == output:
            continue
        if tensor.shape == own[name].shape:
            own[name].copy_(tensor)
        elif tensor.ndim == 4 and tensor.shape[1] == bands and tensor.shape[2:] == own[name].shape[2:]:
            own[name].zero_()[:, :bands] = tensor
        elif name in FULL_PRECISION:
            own[name][:bands] = tensor


def _with_heads_of(network: LDGNet, inherited: dict[str, Tensor]) -> dict[str, Tensor]:
    """A parent's weights, with the network's own heads where the parent has others."""
    own, heads = network.state_dict(), ("head.", "buildings.")
    if own.keys() == inherited.keys():
        return inherited
    if isinstance(network.head, SubPixelHead) and "head.weight" in inherited:
        network.head.imitate(inherited["head.weight"], inherited["head.bias"])
    trunk = {name: tensor for name, tensor in inherited.items() if not name.startswith(heads)}
    return trunk | {name: tensor for name, tensor in own.items() if name.startswith(heads)}


def save_model(network: nn.Module, card: Card, folder: Path, eight_bit: bool = False) -> Path:
    """Write the weights and their card, and return the card's path."""
    return store_model(card, save(pack(network, eight_bit)), folder)
