"""Random sparse layers, and their outputs from PyTorch's operators on zero-filled grids, in fp64."""

import math
import random
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

TRANSPOSED = ["conv_transposed", "pool_transposed", "trilinear_upsample"]
WINDOWED = ["conv", "sum_pool", "max_pool", "avg_pool", *TRANSPOSED]
GLOBAL = ["global_sum_pool", "global_avg_pool", "global_max_pool"]
OPS = [*WINDOWED, *GLOBAL, "voxelize", "devoxelize", *["conv", "conv_transposed"] * 4]

BATCHES = 2
SIDE = 8  # of the cube that holds the rows
MARGIN = 18  # cells on each side of the origin: past every window, and a multiple of every stride


@dataclass
class Case:
    layer: dict[str, Any]  # the keys of layer.json, with tuples for values per axis
    arrays: dict[str, Tensor]


def random_reals(*shape: int) -> Tensor:
    return torch.randn(shape).double()


def random_rows(lowest: int) -> Tensor:
    rows = (torch.rand(BATCHES, SIDE, SIDE, SIDE) < random.uniform(0.03, 0.5)).nonzero()
    rows[:, 1:] += lowest
    return rows[torch.randperm(len(rows))]


def random_window(op: str) -> dict[str, Any]:
    def axes(*choices: int) -> tuple[int, ...]:
        return tuple(random.choices(choices, k=3))

    supports = ["inverse", "generate"] if op in TRANSPOSED else ["cover", "floor"]
    support = random.choice([*supports, "target", "submanifold"])
    keeps_rows = support == "submanifold"
    window: dict[str, Any] = {"support": support, "stride": axes(1) if keeps_rows else axes(1, 2, 3)}
    if op != "trilinear_upsample":
        window |= {"kernel": axes(1, 3) if keeps_rows else axes(1, 2, 3, 4), "dilation": axes(1, 1, 2)}
        if random.random() < 0.5:
            window["padding"] = axes(0, 1, 2)
    if support in ("cover", "generate") and random.random() < 0.4:
        window["extent"] = SIDE
    return window


def add_weights(case: Case) -> int:
    """Returns the input channels."""
    layer, arrays = case.layer, case.arrays
    taps = math.prod(layer["kernel"])
    groups, depth, width = random.choice([1, 1, 2, 3]), random.randint(1, 3), random.randint(1, 3)
    layer |= {"groups": groups, "normalized": random.random() < 0.3}
    layer["activation"] = random.choice(["none", "relu"])
    arrays["weights"] = random_reals(taps, groups, depth, width).squeeze(1)
    if random.random() < 0.5:
        arrays["bias"] = random_reals(groups * width)
    if groups == 1 and random.random() < 0.2:
        depth = 40
        layer["weights"], half = random.choice([("int8", 128), ("int4", 8)])
        arrays["weights"] = torch.randint(-half, half, (taps, depth, width))
        arrays |= {"scales": random_reals(taps, 2, width), "offsets": random_reals(taps, 2, width)}
    if random.random() < 0.2:
        arrays |= {name: random_reals(groups * width) for name in ("channel_scale", "channel_shift")}
    layer["residual"] = random.random() < 0.2
    return groups * depth


def random_case(op: str, seed: int) -> Case:
    random.seed(seed)
    torch.manual_seed(seed)
    case = Case({"op": op, "batches": BATCHES}, {})
    layer, arrays = case.layer, case.arrays
    if op in WINDOWED:
        layer |= random_window(op)
    if op != "voxelize":
        arrays["coords"] = random_rows(0 if "extent" in layer else -SIDE // 2)
    if layer.get("support") in ("target", "inverse"):
        arrays["target"] = random_rows(-SIDE // 2)
    if op.endswith("voxelize"):
        layer |= {"voxel": [0.3, 0.5, 0.7], "origin": [0.1, -0.2, 0.3]}
        key, choices = (
            ("reduce", ["mean", "sum"]) if op == "voxelize" else ("interpolation", ["trilinear", "nearest"])
        )
        layer[key] = random.choice(choices)
        arrays |= {"points": random_reals(300, 3), "batch": torch.randint(BATCHES, (300,))}
    channels = add_weights(case) if op.startswith("conv") else random.randint(1, 4)
    features = random_reals(len(arrays["points" if op == "voxelize" else "coords"]), channels)
    arrays["features"] = features.round() if "max" in op else features  # so that maxima tie
    return case


def to_grid(rows: Tensor, values: Tensor, shift: int, empty: float = 0) -> Tensor:
    """[batch, channel, x, y, z], with cell 0 at index `shift`."""
    side = 2 * shift if shift else SIDE
    grid = torch.full((BATCHES, side, side, side, values.shape[1]), empty, dtype=torch.float64)
    return grid.index_put((rows[:, 0], *(rows[:, 1:] + shift).T), values).permute(0, 4, 1, 2, 3)


class Window:
    """A layer's geometry, as PyTorch's dense operators take it."""

    def __init__(self, layer: dict[str, Any]) -> None:
        self.transposed = layer["op"] in TRANSPOSED
        self.stride = layer["stride"]
        self.kernel = layer.get("kernel", tuple(2 * s - 1 for s in self.stride))
        self.dilation = layer.get("dilation", (1, 1, 1))
        self.spans = [d * (k - 1) + 1 for k, d in zip(self.kernel, self.dilation, strict=True)]
        centred = tuple(span // 2 * (k % 2) for span, k in zip(self.spans, self.kernel, strict=True))
        self.padding = layer.get("padding", centred)

    def convolve(self, grid: Tensor, weights: Tensor) -> Tensor:
        """`weights` is [taps, groups, in/groups, out/groups]."""
        groups = weights.shape[1]
        order = (1, 2, 3, 0) if self.transposed else (1, 3, 2, 0)
        kernel = weights.permute(order).flatten(0, 1).unflatten(2, self.kernel)
        convolution = F.conv_transpose3d if self.transposed else F.conv3d
        return convolution(
            grid, kernel, stride=self.stride, padding=self.padding, dilation=self.dilation, groups=groups
        )

    def weighted_sum(self, grid: Tensor, tent: bool = False) -> Tensor:
        sides = [torch.ones(k).double() for k in self.kernel]
        if tent:
            sides = [1 - torch.arange(1 - s, s).double().abs() / s for s in self.stride]
        taps = torch.einsum("x,y,z->xyz", *sides)
        return self.convolve(grid, taps.reshape(-1, 1, 1, 1).expand(-1, grid.shape[1], 1, 1))

    def maximum(self, grid: Tensor) -> Tensor:
        """By amax, which shares a gradient among ties; max_pool3d gives it all to the first."""
        grid = F.pad(grid, [p for p in reversed(self.padding) for _ in range(2)], value=-math.inf)
        for axis in range(3):
            grid = grid.unfold(2 + axis, self.spans[axis], self.stride[axis])[..., :: self.dilation[axis]]
        return grid.amax((5, 6, 7))


def dense_convolution(case: Case, window: Window, grid: Tensor, present: Tensor) -> Tensor:
    layer, arrays = case.layer, case.arrays
    weights = arrays["weights"]
    if "weights" in layer:
        group_of = torch.arange(weights.shape[1]) // 32
        weights = arrays["scales"][:, group_of] * weights + arrays["offsets"][:, group_of]
    weights = weights.reshape(len(weights), layer["groups"], *weights.shape[-2:])
    result = window.convolve(grid, weights)
    if layer["normalized"] and len(weights) > 1:
        result = result / (window.convolve(present.expand_as(grid), weights**2) + 1e-8).sqrt()
    if "bias" in arrays:
        result = result + arrays["bias"].reshape(-1, 1, 1, 1)
    return result


def finished(case: Case, rows: Tensor) -> Tensor:
    """The steps after a convolution's bias. Draws the residual, whose shape is known only now."""
    layer, arrays = case.layer, case.arrays
    if "channel_scale" in arrays:
        rows = rows * arrays["channel_scale"] + arrays["channel_shift"]
    if layer["residual"]:
        rows = rows + arrays.setdefault("residual", random_reals(*rows.shape))
    return rows.relu() if layer["activation"] == "relu" else rows


def windowed_outputs(case: Case) -> tuple[Tensor, Tensor]:
    op, coords, features = case.layer["op"], case.arrays["coords"], case.arrays["features"]
    window = Window(case.layer)
    # With an extent, the grid is exactly that size, and PyTorch's output shape does the clipping.
    shift = 0 if "extent" in case.layer else SIDE if window.transposed else MARGIN
    stride = torch.tensor([1, *window.stride])
    origin = torch.tensor([0, shift, shift, shift])
    origin = origin * stride if window.transposed else origin // stride
    grid = to_grid(coords, features, shift)
    present = to_grid(coords, torch.ones(len(coords), 1).double(), shift)
    counts = window.weighted_sum(present, tent=op == "trilinear_upsample")

    if op.startswith("conv"):
        result = dense_convolution(case, window, grid, present)
    elif op == "max_pool":
        result = window.maximum(to_grid(coords, features, shift, -math.inf)).where(counts > 0, 0)
    else:
        result = window.weighted_sum(grid, tent=op == "trilinear_upsample")
        result = result if op == "sum_pool" else result / counts.where(counts > 0, 1)

    rows = case.arrays.get("target", coords)
    if case.layer["support"] in ("cover", "generate"):
        rows = counts[:, 0].nonzero() - origin
    elif case.layer["support"] == "floor":
        rows = coords.div(stride, rounding_mode="floor").unique(dim=0)
    features = result.permute(0, 2, 3, 4, 1)[tuple((rows + origin).T)]
    return rows, finished(case, features) if op.startswith("conv") else features


def global_outputs(case: Case) -> tuple[Tensor, Tensor]:
    reduce = dict(zip(GLOBAL, (torch.sum, torch.mean, torch.amax), strict=True))[case.layer["op"]]
    items = [case.arrays["features"][case.arrays["coords"][:, 0] == batch] for batch in range(BATCHES)]
    return F.pad(torch.arange(BATCHES)[:, None], (0, 3)), torch.stack([reduce(item, 0) for item in items])


def point_outputs(case: Case) -> tuple[Tensor | None, Tensor]:
    layer, features, batch = case.layer, case.arrays["features"], case.arrays["batch"]
    origin, voxel = (torch.tensor(layer[key], dtype=torch.float64) for key in ("origin", "voxel"))
    cells = (case.arrays["points"] - origin) / voxel
    if layer["op"] == "voxelize":
        rows, row_of = torch.column_stack([batch, cells.floor().long()]).unique(dim=0, return_inverse=True)
        sums = features.new_zeros(len(rows), features.shape[1]).index_add(0, row_of, features)
        return rows, sums / row_of.bincount()[:, None] if layer["reduce"] == "mean" else sums
    places = ((cells + MARGIN) / (2 * MARGIN - 1) * 2 - 1).flip(1).expand(BATCHES, 1, 1, -1, 3)
    mode = "nearest" if layer["interpolation"] == "nearest" else "bilinear"
    sampled = F.grid_sample(
        to_grid(case.arrays["coords"], features, MARGIN), places, mode, align_corners=True
    )
    return None, sampled[batch, :, 0, 0, torch.arange(len(batch))]


def dense_outputs(case: Case) -> tuple[Tensor | None, Tensor]:
    """The output rows, if the operator has any, and their features."""
    if case.layer["op"] in WINDOWED:
        return windowed_outputs(case)
    return global_outputs(case) if case.layer["op"] in GLOBAL else point_outputs(case)
