"""Records what a block does to one sparse tensor, as a graph of torch.fx."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import fx, nn

from .. import fusion
from ..core import SparseConvTensor
from ..layer import WindowLayer
from ..pool import SparseGlobalMaxOrAvgPool, WindowPool
from ..wrappers import OnFeatures
from .steps import Step, with_rows


class UntraceableError(Exception):
    """The block does something that a graph would lose."""


def in_place(function: Callable[[Any, Any], Any]) -> Callable[..., fx.Proxy]:
    return lambda self, other: self.tracer.create_proxy("call_function", function, (self, other), {})


class Value(fx.Proxy):
    """A plain proxy would record `a += b` as `a = a + b`, and forget `a.data = b`."""

    __iadd__, __isub__ = in_place(operator.iadd), in_place(operator.isub)
    __imul__, __itruediv__ = in_place(operator.imul), in_place(operator.itruediv)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in ("node", "tracer"):
            raise UntraceableError(name)
        super().__setattr__(name, value)


class Symbolic(SparseConvTensor):
    """Shows only its features. `place` stands for a tensor with its rows.

    `links` holds the links that are known on them and, under ("before", key), those of the level that the
    layer with that indice_key left.
    """

    def __init__(self, features: Value, place: Value, links: dict[Any, Any]) -> None:
        self.__dict__.update(_features=features, place=place, links=links)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("__") else UntraceableError(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "_features":
            raise UntraceableError(name)
        super().__setattr__(name, value)

    def dense(self, channels_first: bool = True) -> Value:
        return real(self).dense(channels_first)


def real(value: Any) -> Any:
    return value.place.replace_feature(value.features) if isinstance(value, Symbolic) else value


def autocast_depth() -> int:
    torch.autocast_increment_nesting()
    return torch.autocast_decrement_nesting()


class Entry(nn.Module):
    def __init__(self, block: nn.Module, tracer: "Tracer") -> None:
        super().__init__()
        self.block = block
        self.tracer = tracer

    def forward(self, features: Value, place: Value) -> Any:
        x = Symbolic(features, self.tracer.on_rows(with_rows, place), {})
        y = self.tracer.enter(self.block, x) or self.block.forward(x)
        if x.features is not features:
            raise UntraceableError("it changes its argument")
        return fx.node.map_aggregate(y, real)


class Tracer(fx.Tracer):
    proxy_buffer_attributes = True

    def __init__(self) -> None:
        super().__init__()
        self.row_nodes: list[fx.Node] = []  # those that need no features
        self.leading_row_nodes = 1  # how many it takes to find the rows of every level
        self.steps: dict[fx.Node, Step] = {}
        self._autocast_depth = autocast_depth()

    def proxy(self, node: fx.Node) -> Value:
        return Value(node, self)

    def create_node(self, *arguments: Any, **keywords: Any) -> fx.Node:
        if autocast_depth() != self._autocast_depth:
            raise UntraceableError("it sets autocast")
        return super().create_node(*arguments, **keywords)

    def create_arg(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            raise UntraceableError("a tensor that it makes may differ from call to call")
        return super().create_arg(value)

    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        if isinstance(module, nn.Identity) and not fusion.is_watched(module):
            return False
        return isinstance(module, OnFeatures | SparseGlobalMaxOrAvgPool) or super().is_leaf_module(
            module, name
        )

    def call_module(self, module: nn.Module, forward: Any, arguments: Any, keywords: Any) -> Any:
        is_leaf = self.is_leaf_module(module, "")
        if fusion.is_watched(module) and (not is_leaf or isinstance(module, OnFeatures)):
            raise UntraceableError("a hook would see no real tensor")
        x = arguments[0] if len(arguments) == 1 and not keywords else None
        if not is_leaf:
            y = self.enter(module, x) if isinstance(x, Symbolic) else None
            return y or module.forward(*arguments, **keywords)
        if isinstance(x, Symbolic) and isinstance(module, OnFeatures):
            return x.replace_feature(super().call_module(module, forward, (x.features,), {}))
        if isinstance(module, SparseGlobalMaxOrAvgPool):
            arguments = tuple(map(real, arguments))
        return super().call_module(module, forward, arguments, keywords)

    def on_rows(self, function: Callable[..., Any], *arguments: Any) -> Value:
        value = self.create_proxy("call_function", function, arguments, {})
        self.row_nodes.append(value.node)
        return value

    def enter(self, layer: Any, x: Symbolic) -> Symbolic | None:
        """None unless it is a plain convolution or pool."""
        is_pool = type(layer).forward is WindowPool.forward
        if not is_pool and not fusion.is_plain_conv(layer):
            return None
        link, place, links = self._follow(layer, x)
        step = None if is_pool else Step(layer)
        features = self.create_proxy(
            "call_function", step.run if step else layer.pool, (link, x.features), {}
        )
        if step:
            self.steps[features.node] = step
        return Symbolic(features, place, links)

    def _follow(self, layer: WindowLayer, x: Symbolic) -> tuple[Value, Value, dict[Any, Any]]:
        key = layer.ndim if layer.conv1x1 else (*layer.kernel_size, *layer.dilation, layer.indice_key)
        keeps_rows = layer.subm or layer.conv1x1
        if keeps_rows and key in x.links:
            return x.links[key], x.place, x.links
        both = self.on_rows(layer.follow, x.place)
        link, place = (self.on_rows(operator.getitem, both, index) for index in (0, 1))
        if keeps_rows:
            return link, place, x.links | {key: link}
        if layer.inverse:
            return link, place, x.links.get(("before", layer.indice_key), {})
        self.leading_row_nodes = len(self.row_nodes)
        return link, place, {("before", layer.indice_key): x.links}


def state_of(block: nn.Module) -> list[tuple[str, Any, int]]:
    return [
        (name, value, len(value) if isinstance(value, list | dict | set) else 0)
        for module in block.modules()
        for name, value in [*vars(module).items(), *module._buffers.items()]
    ]


def trace(block: nn.Module) -> tuple[nn.Module, Tracer] | None:
    """The root and the tracer of its graph; None if there can be none. The block may be left spoilt."""
    tracer, before = Tracer(), state_of(block)
    entry = Entry(block, tracer)
    try:
        with torch.no_grad():
            tracer.trace(entry)
    except Exception:  # the user's code met a proxy, and may raise anything
        return None
    after = state_of(block)
    keeps_state = len(before) != len(after) or any(
        old[1] is not new[1] or old[::2] != new[::2] for old, new in zip(before, after, strict=True)
    )
    return None if keeps_state or not tracer.steps else (entry, tracer)
