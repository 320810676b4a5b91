"""latticebench.spconv against spconv itself."""

import random

import latticebench.spconv as ours
import pytest
import spconv.pytorch as theirs
import torch
from conftest import DEVICE
from sparse import assert_near, assert_same_results, cloud, in_order, results_of, unet
from torch import nn

if DEVICE == "cpu":
    theirs.ops.get_current_stream = lambda: 0

SHAPES = {1: (300,), 2: (30, 25), 3: (12, 20, 16)}
# On a GPU, spconv tunes for a second or two on each new pair of widths.
WIDTHS = [4, 16] if DEVICE == "cuda" else [1, 3, 4, 16, 21]


def random_layers(chance, axes, kind, channels_in, channels_out, key):
    def each(*values):
        return [chance.choice(values) for _ in range(axes)]

    def conv(name, *sizes, **keys):
        return lambda sp: getattr(sp, f"{name}{axes}d")(*sizes, bias=bias, **keys)

    bias = chance.random() < 0.5
    channels = channels_in, channels_out
    window = {"stride": each(1, 2, 2, 3), "padding": each(0, 1), "dilation": each(1, 1, 2)}
    kernel = each(1, 2, 3, 3)
    kernel[chance.randrange(axes)] = chance.choice([2, 3])
    if kind == "submanifold":
        return [conv("SubMConv", *channels, each(1, 3, 3, 5), **window)]
    if kind == "pointwise":
        return [conv(chance.choice(["SubMConv", "SparseConv"]), *channels, 1, indice_key=key)]
    if kind == "strided":
        return [conv("SparseConv", *channels, kernel, **window)]
    if kind == "transposed":
        return [conv("SparseConvTranspose", *channels, kernel, **window)]
    there = "SparseConv" if kind == "inverse" else "SparseConvTranspose"
    back = conv("SparseInverseConv", channels_out, channels_out, kernel, indice_key=key)
    return [conv(there, *channels, kernel, indice_key=key, **window), back]


def assert_agree(build, positive=False, share=2e-5, **sizes):
    """From spconv's checkpoint."""
    wanted, got = build(theirs).to(DEVICE), build(ours).to(DEVICE)
    got.load_state_dict(wanted.state_dict())
    results = []
    for package, model in (ours, got), (theirs, wanted):
        x = cloud(package=package, **sizes)
        results.append(results_of(model, x.replace_feature(x.features.abs() + 1) if positive else x))
    assert_same_results(*results, share)


KINDS = "submanifold", "pointwise", "strided", "transposed", "inverse", "inverse of transposed"


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_a_random_layer_has_spconvs_rows_outputs_and_gradients(kind, axes, seed):
    chance = random.Random(f"{kind}{axes}{seed}")
    channels = chance.choice(WIDTHS), chance.choice(WIDTHS)
    layers = random_layers(chance, axes, kind, *channels, "key")
    torch.manual_seed(seed)
    assert_agree(
        lambda sp: sp.SparseSequential(*(layer(sp) for layer in layers)),
        seed=seed,
        shape=SHAPES[axes],
        channels=channels[0],
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_random_network_has_them_too(seed):
    chance = random.Random(seed)
    axes, widths, layers = chance.choice([2, 3]), chance.choices(WIDTHS[-2:], k=5), []
    for depth, kind in enumerate(chance.sample(KINDS[:3] * 2 + KINDS[4:], 4)):
        layers += random_layers(chance, axes, kind, *widths[depth : depth + 2], f"key{depth}")
        layers.append(lambda _: nn.Tanh())
    torch.manual_seed(seed)
    assert_agree(
        lambda sp: sp.SparseSequential(*(layer(sp) for layer in layers)),
        seed=seed,
        shape=(60,) * axes,
        channels=widths[0],
    )


def test_a_unet_with_batch_norms_agrees_in_training_and_fused_in_inference():
    assert_agree(unet, share=1e-4)
    with torch.no_grad():
        wanted = in_order(unet(theirs).eval()(cloud(package=theirs)))[1]
        for model in unet().eval(), ours.freeze(unet()):
            assert_near(in_order(model(cloud()))[1], wanted)


@pytest.mark.parametrize("name", ["Max", "Avg"])
@pytest.mark.parametrize(("axes", "window"), [(1, (3, 2, 1)), (2, (2,)), (3, (3, 2, 1)), (3, (2, 1, 0, 2))])
def test_a_pool_agrees(name, axes, window):
    def build(sp):
        return getattr(sp, f"Sparse{name}Pool{axes}d")(*window)

    if name == "Max":  # spconv's maxima start from 0
        assert_agree(build, positive=True, shape=SHAPES[axes])
    elif DEVICE == "cpu":
        pytest.skip("spconv has no average pool on the CPU")
    else:  # its gradient is wrong
        got, wanted = (in_order(build(sp)(cloud(shape=SHAPES[axes], package=sp))) for sp in (ours, theirs))
        assert torch.equal(got[0], wanted[0])
        assert_near(got[1], wanted[1])


def test_output_padding_gives_spconvs_rows():
    keys = {"stride": 2, "padding": 1, "output_padding": (1, 0, 1), "transposed": True}
    assert_agree(lambda sp: sp.conv.SparseConvolution(3, 4, 16, 3, **keys))


@pytest.mark.parametrize("name", ["SubMConv3d", "SparseConv2d", "SparseConvTranspose1d"])
def test_one_seed_gives_spconvs_first_weights(name):
    states = []
    for package in ours, theirs:
        torch.manual_seed(3)
        states.append(getattr(package, name)(5, 7, 3).state_dict())
    assert_same_results(*states, share=0)


def test_the_dense_form_and_the_sum_of_other_rows_agree():
    a, b = (cloud(0, package=sp) for sp in (ours, theirs))
    assert torch.equal(a.dense(), b.dense())
    assert torch.equal(a.dense(False), b.dense(False))
    assert torch.equal(ours.SparseConvTensor.from_dense(b.dense(False)).dense(), b.dense())
    assert torch.equal(
        ours.functional.sparse_add(a, cloud(1, rows=90)).dense(), a.dense() + cloud(1, rows=90).dense()
    )
    part = a.select_by_index(slice(50))
    assert torch.equal(ours.tables.AddTableMisaligned()([part, a]).indices, a.indices)
    assert torch.equal(ours.AddTable()([a, a]).features, 2 * a.features)
    both = ours.ConcatTable().add(ours.Identity()).add(ours.SparseReLU())
    joined = ours.SparseSequential(both, ours.JoinTable(), ours.ToDense())(a)
    assert torch.equal(joined, torch.cat([b.dense(), b.dense().relu()], 1))


def test_a_segmentation_models_loss_falls_as_on_spconv():
    losses = []
    for package in ours, theirs:
        model = package.SparseSequential(unet(package))
        torch.manual_seed(0)
        head = nn.Linear(16, 2).to(DEVICE)
        optimiser = torch.optim.SGD([*model.parameters(), *head.parameters()], 0.1, 0.9)
        losses.append([])
        for step in range(60):
            x = cloud(step % 6, rows=1500, package=package)
            # Whether a voxel is crowded: only its neighbours can tell.
            filled = x.replace_feature(torch.ones_like(x.features[:, :1]))
            near = nn.functional.avg_pool3d(filled.dense(), 3, 1, 1)[:, 0][x.indices.long().unbind(1)]
            y = model[0](x.replace_feature(0.1 * x.features + 1))
            loss = nn.functional.cross_entropy(head(y.features), (near > 5.5 / 27).long())
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses[-1].append(loss.item())
    got, wanted = torch.tensor(losses)
    print(
        "mean loss of the first and last six steps:",
        *(f"{part.mean():.4f}" for run in (got, wanted) for part in (run[:6], run[-6:])),
    )
    assert_near(got[:5], wanted[:5], 1e-3)
    assert got[-6:].mean() < 0.5 * got[:6].mean()
    assert got[-6:].mean() == pytest.approx(wanted[-6:].mean(), rel=0.25)
