"""Other libraries as variants."""

import importlib.util
import sys

from ..source import InputError, Source
from .flexgemm import FlexGemm
from .peer import Peer
from .pytorch import PyTorch
from .spconv import Spconv, SpconvTriton

PEERS: dict[str, type[Peer]] = {peer.name: peer for peer in (Spconv, SpconvTriton, FlexGemm, PyTorch)}


def is_installed(name: str) -> bool:
    return importlib.util.find_spec(PEERS[name].package) is not None


def load(names: list[str]) -> list[Source]:
    for name in names:
        if name != "all" and not is_installed(name):
            raise InputError(
                f"{name} is not installed for {sys.executable}: pip install {PEERS[name].pip_name}"
            )
    chosen = [
        peer for name, peer in PEERS.items() if name in names or ("all" in names and is_installed(name))
    ]
    return [peer(device) for peer in chosen for device in peer.devices()]
