"""Turns a traced graph into the one that runs: the rows first, then as few calls as may be."""

import collections
import itertools
import operator
from typing import Any

import torch
from torch import fx, nn

from .. import fusion
from .steps import Chain, Step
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
    readers = collections.Counter(node.args[0] for node in tracer.steps)
    for node, step in tracer.steps.items():
        step.launches = readers[node.args[0]]
        absorb_followers(root, node, step)
    for are_steps, run in itertools.groupby(list(graph.nodes), tracer.steps.__contains__):
        if are_steps:
            chain_up({node: tracer.steps[node] for node in run})
    # Those that wait for nothing are put off until the GPU has work.
    for node in reversed(tracer.row_nodes[tracer.leading_row_nodes :]):
        if node.users:
            min(node.users).prepend(node)
    return fx.GraphModule(root, graph)


def chain_up(steps: dict[fx.Node, Step]) -> None:
    nodes = list(steps)
    graph = nodes[0].graph
    links = list(dict.fromkeys(node.args[0] for node in nodes))
    inputs = list(dict.fromkeys(read for node in nodes for read in node.args[1:] if read not in nodes))
    values = inputs + nodes
    reads = [[links.index(node.args[0]), *map(values.index, node.args[1:])] for node in nodes]
    wanted = [node for node in nodes if any(user not in nodes for user in node.users)]
    chain = Chain(list(steps.values()), reads, len(inputs), list(map(values.index, wanted)))
    with graph.inserting_before(nodes[0]):
        outputs = graph.call_function(chain.run, (links, inputs))
        for place, node in enumerate(wanted):
            node.replace_all_uses_with(graph.call_function(operator.getitem, (outputs, place)))
    for node in reversed(nodes):
        graph.erase_node(node)


def absorb_followers(root: nn.Module, node: fx.Node, step: Step) -> None:
    """Only the very next call is taken in, so that nothing moves past an operation in place."""

    def follower() -> Any:
        """Its module, function or method's name, if it alone uses the node."""
        if list(node.users) != [node.next] or node not in node.next.args[:2]:
            return None
        return root.get_submodule(node.next.target) if node.next.op == "call_module" else node.next.target

    def absorb() -> None:
        node.next.replace_all_uses_with(node)
        node.graph.erase_node(node.next)

    if fusion.fixed_norm(norm := follower()):
        step.norm = norm
        absorb()
    if (add := follower()) in ADDS + ADDS_IN_PLACE and not node.next.kwargs and len(node.next.args) == 2:
        left, right = node.next.args
        if (
            left is not right
            and isinstance(left, fx.Node)
            and isinstance(right, fx.Node)
            and (add in ADDS or left is node)
        ):
            step.add = operator.add if add in ADDS else operator.iadd
            node.args = *node.args, right if left is node else left
            absorb()
    if (relu := follower()) in RELUS or fusion.is_relu(relu):
        step.relu = True
        absorb()
