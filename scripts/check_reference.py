#!/usr/bin/env python3
"""Checks `latticebench apply` against PyTorch's dense operators and autograd, on random layers."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import numpy as np
    import torch
except ImportError as missing:
    print(f"SKIPPED: this check needs PyTorch and NumPy ({missing})")
    sys.exit(77)

from dense_layers import OPS, Case, dense_outputs, random_case


def write_case(folder: Path, case: Case) -> None:
    folder.mkdir()
    layer = {key: "x".join(map(str, v)) if isinstance(v, tuple) else v for key, v in case.layer.items()}
    (folder / "layer.json").write_text(json.dumps(layer))
    for name, array in case.arrays.items():
        np.save(folder / f"{name}.npy", array.detach().numpy())


def expected_files(case: Case) -> dict[str, torch.Tensor]:
    """What apply must write. Adds a random gradient to a case that has a backward pass."""
    leaves = {name: case.arrays[name] for name in ("features", "weights", "bias") if name in case.arrays}
    is_forward_only = "weights" in case.layer or "channel_scale" in case.arrays or case.layer.get("residual")
    for leaf in leaves.values():
        leaf.requires_grad_(not is_forward_only)
    coords, features = dense_outputs(case)
    files = {"features": features} if coords is None else {"features": features, "coords": coords}
    if features.requires_grad:
        grad = case.arrays["grad"] = torch.randn(features.shape).double()
        gradients = torch.autograd.grad(features, list(leaves.values()), grad)
        files |= {f"grad_{name}": gradient for name, gradient in zip(leaves, gradients, strict=True)}
    return files


def check(case: Case, command: list[str], scratch: Path) -> tuple[list[str], int]:
    """The disagreements, and how many values were compared."""
    expected = expected_files(case)
    write_case(scratch / "case", case)
    run = subprocess.run(
        [*command, scratch / "case", "--out", scratch / "out"], capture_output=True, text=True
    )
    if run.returncode != 0:
        return [f"apply ended with {run.returncode}: {run.stdout}{run.stderr}"], 0
    faults = []
    for name, tensor in expected.items():
        got, wanted = np.load(scratch / "out" / f"{name}.npy"), tensor.detach().numpy()
        if got.shape != wanted.shape:
            faults.append(f"{name}.npy has the shape {got.shape}, and PyTorch gives {wanted.shape}")
        # Both sides compute in fp64, so only the rounding to float32 lies between them.
        elif not np.allclose(got, wanted, rtol=2**-23, atol=1e-10):
            faults.append(f"{name}.npy differs by up to {np.abs(got - wanted).max():.3g}")
    return faults, sum(tensor.numel() for tensor in expected.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "build/latticebench")
    parser.add_argument("--layers", type=int, default=400, help="how many (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="of the first layer; each next one adds 1")
    options = parser.parse_args()
    if not options.binary.is_file():
        parser.error(f"{options.binary} does not exist; build it with scripts/build, or give --binary")
    if options.layers < 1 or options.seed < 0:
        parser.error("--layers counts from 1, and --seed from 0")

    failed = values = 0
    for seed in range(options.seed, options.seed + options.layers):
        case = random_case(OPS[seed % len(OPS)], seed)
        with tempfile.TemporaryDirectory() as scratch:
            faults, compared = check(case, [str(options.binary.resolve()), "apply"], Path(scratch))
        for fault in faults:
            print(f"--seed {seed} --layers 1: {case.layer}: {fault}")
        failed += bool(faults)
        values += compared
    agreed = options.layers - failed
    print(f"{agreed} of {options.layers} layers agree with PyTorch {torch.__version__} ({values} values)")
    return 3 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
