from dataclasses import dataclass, field
from typing import Any

Axes = tuple[int, int, int]


@dataclass(frozen=True)
class Problem:
    """One layer on one cloud, in the words of a sweep. "In" and "out" are the forward pass's."""

    op: str
    pass_: str
    dtype: str
    support: str
    transposed: bool
    kernel: Axes
    stride: Axes
    padding: Axes
    dilation: Axes
    extent: Axes | None
    taps: int
    channels_in: int
    channels_out: int
    groups: int
    bias: bool
    scale_shift: bool
    residual: bool
    relu: bool
    normalized: bool
    weights: str  # "none", "int8" or "int4"
    weight_group: int
    layout: str
    reduce: str
    interpolation: str
    voxel: tuple[float, float, float] | None
    origin: tuple[float, float, float] | None
    rows_in: int
    rows_out: int
    edges: int
    batches: int
    device: str  # "cpu" or "cuda:N"
    compute_capability: int
    processors: int
    # For peers alone: the lowest and highest cell of the input's rows, and of the output's if they are given.
    bounds: tuple[tuple[Axes, Axes], ...] = field(default=(), repr=False)

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "Problem":
        def frozen(value: Any) -> Any:
            return tuple(map(frozen, value)) if isinstance(value, list) else value

        return Problem(**{key: frozen(value) for key, value in fields.items()})

    @property
    def is_backward(self) -> bool:
        return self.pass_ in ("dgrad", "wgrad")

    @property
    def settings(self) -> set[str]:
        """What sets it apart from a plain layer."""
        present = {
            "bias": self.bias,
            "scale_shift": self.scale_shift,
            "residual": self.residual,
            "relu": self.relu,
            "groups": self.groups > 1,
            "normalized": self.normalized,
            "quantised": self.weights != "none",
        }
        return {name for name, is_present in present.items() if is_present}
