"""Turns a traced graph into the one that runs: rows and maps first, then as few kernels as may be."""

import operator
from typing import Any

import torch
from torch import fx, nn

from .. import fusion
from .steps import MapBuilder, Packed
from .tracing import Tracer

ADDS = operator.add, torch.add, "add"
ADDS_IN_PLACE = operator.iadd, "add_"
RELUS = torch.relu, torch.relu_, nn.functional.relu, "relu", "relu_"


def rewrite(root: nn.Module, tracer: Tracer) -> fx.GraphModule:
    graph = tracer.graph
    first_step = next(
        node for node in graph.nodes if node.op != "placeholder" and node not in tracer.row_nodes
    )
    for node in tracer.row_nodes:
        first_step.prepend(node)
    distinct = {
        (node.args[0], step.conv.in_channels, step.conv.out_channels, step.conv.groups): step
        for node, step in tracer.steps.items()
    }
    with graph.inserting_before(first_step):
        graph.call_function(MapBuilder(list(distinct.values())).build_maps, tuple(key[0] for key in distinct))
    for node, step in tracer.steps.items():
        absorb_followers(root, node, step)
    return fx.GraphModule(root, graph)


def absorb_followers(root: nn.Module, node: fx.Node, step: Packed) -> None:
    """Only the very next call is taken in, so that nothing moves past an operation in place."""

    def follower() -> Any:
        """Its module, function or method's name, if it alone uses the node."""
        if list(node.users) != [node.next] or node not in node.next.args[:2]:
            return None
        return root.get_submodule(node.next.target) if node.next.op == "call_module" else node.next.target

    def absorb() -> None:
        node.next.replace_all_uses_with(node)
        node.graph.erase_node(node.next)

    if fusion.is_fixed_norm(norm := follower()):
        step.norm = norm
        absorb()
    if (add := follower()) in ADDS + ADDS_IN_PLACE and not node.next.kwargs and len(node.next.args) == 2:
        left, right = node.next.args
        if left is not right and (add in ADDS or left is node):
            step.add = operator.add if add in ADDS else operator.iadd
            node.args = *node.args, right if left is node else left
            absorb()
    if (relu := follower()) in RELUS or fusion.is_relu(relu):
        step.relu = True
        absorb()
