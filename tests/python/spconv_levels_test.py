"""A model's levels are found together, from what the last cloud showed, and are always the cloud's own."""

import latticebench.spconv as sp
import numpy as np
import pytest
import torch
from conftest import DEVICE
from latticebench.spconv import levels, native
from sparse import cloud


@pytest.fixture
def searches(monkeypatch):
    """How many levels each call of the library was asked for."""
    asked = []
    start_search = native.start_search

    def counted(handle, wanted, count, *others):
        asked.append(count)
        return start_search(handle, wanted, count, *others)

    monkeypatch.setattr(native, "start_search", counted)
    monkeypatch.setattr(levels, "_trails", {})
    return asked


def descent(*windows):
    return [sp.SparseConv3d(4, 4, kernel, stride, padding).to(DEVICE) for kernel, stride, padding in windows]


def walk(layers, x):
    outputs = []
    with torch.no_grad():
        for layer in layers:
            x = layer(x)
            outputs.append((x.indices, x.features, x.spatial_shape))
    return outputs


def test_the_second_cloud_needs_one_search_whatever_its_shape(searches):
    layers = descent((3, 2, 1), (2, 2, 0), (3, 2, 1))
    walk(layers, cloud(0, (40, 40, 40), rows=900))
    assert set(searches) == {1}
    searches.clear()
    walk(layers, cloud(1, (44, 40, 50), rows=1000))
    assert searches == [3]


def test_the_search_starts_with_the_first_layer_and_a_wrong_guess_is_made_once(searches):
    stem = [sp.SubMConv3d(4, 4, 3).to(DEVICE)]
    layers = descent((3, 2, 1), (2, 2, 0))
    wanted = walk(stem + layers, cloud(0, (40, 40, 40), rows=900))[-1]
    searches.clear()
    with torch.no_grad():
        x = stem[0](cloud(0, (40, 40, 40), rows=900))
    assert searches == [2]
    got = walk(layers, x)[-1]
    assert searches == [2]
    assert torch.equal(got[0], wanted[0])
    assert torch.equal(got[1], wanted[1])
    for seed in range(3):
        walk(stem, cloud(seed, (40, 40, 40), rows=900))
    assert searches == [2, 2]


@pytest.mark.parametrize("shape", [(40, 40), (40, 40, 40), (2, 2, 2)])
def test_a_search_for_another_models_levels_changes_nothing(searches, shape):
    pool = getattr(sp, f"SparseMaxPool{len(shape)}d")(2, 2)
    wanted = walk([pool], cloud(1, shape, rows=8))[0]
    walk(descent((3, 2, 0), (3, 2, 0)), cloud(0, (40, 40, 40), rows=900))
    got = walk([pool], cloud(1, shape, rows=8))[0]
    assert torch.equal(got[0], wanted[0])
    assert torch.equal(got[1], wanted[1])


def test_a_level_that_outgrows_its_room_is_found_again(searches):
    layers = descent((2, 2, 0), (2, 2, 0))
    walk(layers, cloud(0, (12, 12, 12), rows=9000))
    searches.clear()
    scattered = cloud(1, (400, 400, 400), rows=9000)
    coarse = walk(layers, scattered)[-1][0]
    assert searches == [2, 1, 1]
    cells = scattered.indices // torch.tensor([1, 4, 4, 4], dtype=torch.int32, device=DEVICE)
    assert torch.equal(coarse, torch.unique(cells, dim=0))


def test_no_earlier_model_or_cloud_changes_a_result(searches):
    chance = np.random.default_rng(5)
    windows = (2, 2, 0), (3, 2, 1), (3, 2, 0)
    for seed in range(30):
        depth = chance.integers(1, 4)
        layers = descent(windows[0], *(windows[chance.integers(3)] for _ in range(depth - 1)))
        side, rows = int(chance.integers(3, 12)) << depth, int(chance.integers(1, 4000))
        got = walk(layers, cloud(seed, (side,) * 3, rows=rows))
        levels._trails.clear()
        wanted = walk(layers, cloud(seed, (side,) * 3, rows=rows))
        for (coords, features, shape), expected in zip(got, wanted, strict=True):
            assert torch.equal(coords, expected[0])
            assert torch.equal(features, expected[1])
            assert shape == expected[2]
    assert max(searches) == 3
