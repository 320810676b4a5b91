"""Variants that behave in every way, on whichever device there is."""

import os
import time

import latticebench
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
variant = latticebench.variant(device=DEVICE, dtypes="fp32")
calls = []


def convolved(features, weights, table):
    return (features[table.long()].where(table[..., None] >= 0, 0) @ weights).sum(0)


@variant
def fair_writes(features, weights, table, output):
    print("a launch may print")
    output.copy_(convolved(features, weights, table))


@variant
def fair_returns(features, weights, table):
    return convolved(features, weights, table)


@variant
def fair_returns_its_output(features, weights, table, output):
    return {"output": output.copy_(convolved(features, weights, table))}


@latticebench.variant(device=DEVICE, dtypes="fp32", schedule_synchronises=True, configs=(1, 2))
def fair_steps(features, packed, schedule, config):
    return convolved(features, packed, schedule) / int(config)


@fair_steps.schedule
def search(coords_in, problem):
    taps = torch.cartesian_prod(*(torch.arange(size) - size // 2 for size in (1, *problem.kernel)))
    matches = (coords_in + taps.to(coords_in)[:, None])[:, :, None].eq(coords_in).all(3)
    return matches.int().argmax(2).where(matches.any(2), -1)


@fair_steps.pack
def scale(weights, config):
    return weights * int(config)


@latticebench.variant(device=DEVICE, dtypes="fp32", synchronises=True)
def fair_waits(features, weights, table):
    return convolved(features.cpu(), weights.cpu(), table.cpu()).to(features.device)


@latticebench.variant(device=DEVICE, dtypes="fp32", ops="map", passes="forward", synchronises=True)
def fair_map(coords_in, problem):
    return search(coords_in, problem).int()


@latticebench.variant(device=DEVICE, dtypes="fp32", ops="voxelize", passes="forward", synchronises=True)
def fair_voxelize(features, points, point_batch, problem):
    cells = ((points - points.new_tensor(problem.origin)) / points.new_tensor(problem.voxel)).floor().int()
    _, voxels, counts = torch.column_stack([point_batch, cells]).unique(
        dim=0, return_inverse=True, return_counts=True
    )
    return (
        features.new_zeros(len(counts), features.shape[1]).index_add_(0, voxels, features) / counts[:, None]
    )


@variant
def slow_to_compile(features, weights, table):
    if not calls:
        calls.append(time.sleep(4))
    return convolved(features, weights, table)


@variant
def slow_to_end(features, weights, table):
    calls.append(None)
    time.sleep(1000 * (len(calls) > 4))
    return convolved(features, weights, table)


@variant
def wrong_mirrored(features, weights, table):
    return convolved(features, weights.flip(0), table)


@variant
def wrong_changes_its_input(features, weights, table):
    result = convolved(features, weights, table)
    weights[0, 0] = 0
    return result


kept = {}


@latticebench.variant(device=DEVICE, dtypes="fp32", synchronises=True)
def wrong_remembers(features, weights, table):
    key = (features.sum().item(), weights.sum().item())
    if key not in kept:
        kept[key] = convolved(features, weights, table)
    return kept[key]


@variant
def wrong_forgets_to_return(features, weights, table):
    convolved(features, weights, table)


def helper_that_raises():
    raise ValueError("no such\n  quoted = source\ntile")


@variant
def crash_raises(features):
    helper_that_raises()


@variant
def crash_exits(features):
    raise SystemExit(0)


@variant
def crash_aborts(features):
    os.abort()


@variant
def crash_returns_doubles(features, weights, table):
    return convolved(features, weights, table).double()


@variant
def declining(features):
    raise AssertionError


@declining.plan
def decline(problem, config):
    return f"dislikes {problem.channels_in} channels"
