"""The voxelisers, against spconv's on the CPU."""

import pickle

import numpy as np
import pytest
import spconv.pytorch.utils
import spconv.utils
import torch
from conftest import DEVICE
from cumm import tensorview as real_tensorview
from latticebench.spconv import tensorview, utils

KITTI = {
    "vsize_xyz": [0.05, 0.05, 0.1],
    "coors_range_xyz": [0, -40, -3, 70.4, 40, 1],
    "num_point_features": 4,
    "max_num_voxels": 100,
    "max_num_points_per_voxel": 3,
}


def random_case(seed, ndim):
    """Half of the coordinates are on a cell's border or one float from it, and some are outside the grid."""
    random = np.random.default_rng(seed)
    size = random.choice([0.05, 0.075, 0.1, 0.16, 0.25, 1.0], ndim)
    low = random.choice([0, -3, -39.68, 51.2], ndim)
    cells = random.integers(1, 9, ndim) + random.choice([0, 0, 0.3, 0.5, 0.7], ndim)
    settings = {
        "vsize_xyz": size.tolist(),
        "coors_range_xyz": [*low, *(low + cells * size)],
        "num_point_features": ndim + int(random.integers(3)),
        "max_num_voxels": int(random.choice([1, 5, 40, 5000])),
        "max_num_points_per_voxel": int(random.choice([1, 3, 50])),
    }
    dtype = np.float64 if seed % 4 == 3 else np.float32
    points = random.normal(size=(2000, settings["num_point_features"])).astype(dtype)
    places = random.uniform(-0.6, cells + 0.6, (len(points), ndim))
    places = (low + size * np.where(random.random(places.shape) < 0.5, places.round(), places)).astype(dtype)
    points[:, :ndim] = np.nextafter(places, places + random.integers(-1, 2, places.shape).astype(dtype))
    return settings, points


def assert_same(ours, theirs):
    for mine, expected in zip(ours, theirs, strict=True):
        torch.testing.assert_close(mine, expected, rtol=0, atol=0, check_device=False)


@pytest.mark.parametrize("ndim", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", range(16))
def test_tensors_give_spconvs_voxels_to_the_bit(seed, ndim):
    settings, points = random_case(seed, ndim)
    ours = utils.PointToVoxel(**settings, device=torch.device(DEVICE))
    theirs = spconv.pytorch.utils.PointToVoxel(**settings)
    for name in ["ndim", "vsize", "grid_size", "grid_stride", "coors_range", "max_num_voxels"]:
        assert getattr(ours, name) == getattr(theirs, name)

    for cloud in torch.from_numpy(points).split(1900):
        expected = theirs.generate_voxel_with_id(cloud)
        assert len(expected[0])
        results = ours.generate_voxel_with_id(cloud.to(DEVICE))
        assert {result.device.type for result in results} == {DEVICE}
        assert_same(results, expected)
        assert_same(ours(cloud.to(DEVICE), clear_voxels=False), expected[:3])


@pytest.mark.parametrize("ndim", [1, 2, 3, 4])
@pytest.mark.parametrize("wrap", [real_tensorview.from_numpy, tensorview.from_numpy, np.asfortranarray])
def test_arrays_give_spconvs_voxels_to_the_bit(wrap, ndim):
    settings, points = random_case(20 + ndim, ndim)
    ours, theirs = (getattr(module, f"Point2VoxelCPU{ndim}d")(**settings) for module in (utils, spconv.utils))
    assert ours.grid_size == theirs.grid_size
    expected = theirs.point_to_voxel(real_tensorview.from_numpy(points))
    results = ours.point_to_voxel(wrap(points))
    assert [result.shape for result in results] == [result.shape for result in expected]
    assert_same([result.numpy() for result in results], [result.numpy() for result in expected])


def test_empty_mean_pads_each_voxel_with_its_own_mean():
    """spconv's CPU code carries one voxel's mean into the next one's sum, so only its first is an oracle."""
    settings, points = random_case(1, 3)
    settings |= {"max_num_voxels": 500, "max_num_points_per_voxel": 30}
    cloud = torch.from_numpy(points)
    theirs = spconv.pytorch.utils.PointToVoxel(**settings)
    expected, _, counts = theirs(cloud)
    assert (counts < 30).sum() > 5
    for voxel, count in zip(expected, counts, strict=True):
        voxel[count:] = voxel[:count].mean(0)

    torch.testing.assert_close(theirs(cloud, empty_mean=True)[0][0], expected[0])
    ours = utils.PointToVoxel(**settings, device=DEVICE)
    torch.testing.assert_close(ours(cloud.to(DEVICE), empty_mean=True)[0].cpu(), expected)
    from_array = utils.Point2VoxelCPU3d(**settings).point_to_voxel_empty_mean(points)
    torch.testing.assert_close(from_array[0].numpy_view(), expected.numpy())


def test_points_that_are_nowhere_are_dropped():
    points = torch.tensor([[1.01, 0.01, 0.01, 7]] * 6, device=DEVICE)
    points[:5, 1] = torch.tensor([torch.nan, torch.inf, -torch.inf, 1e30, 40])
    voxeliser = utils.PointToVoxel(**KITTI, device=DEVICE)
    _, indices, counts, ids = voxeliser.generate_voxel_with_id(points)
    assert (indices.tolist(), counts.tolist(), ids.tolist()) == ([[30, 800, 20]], [1], [-1] * 5 + [0])

    for none_inside in (points[:5], points[:0]):
        results = voxeliser.generate_voxel_with_id(none_inside, empty_mean=True)
        assert [result.shape for result in results] == [(0, 3, 4), (0, 3), (0,), (len(none_inside),)]


@pytest.mark.parametrize("wrap", [real_tensorview.from_numpy, tensorview.from_numpy])
def test_an_empty_array_gives_no_voxels(wrap):
    results = utils.Point2VoxelCPU3d(**KITTI).point_to_voxel(wrap(np.zeros((0, 4), np.float32)))
    assert [result.numpy().shape for result in results] == [(0, 3, 4), (0, 3), (0,)]


def test_a_grid_may_be_too_large_to_store():
    voxeliser = utils.PointToVoxel([1] * 3, [0] * 3 + [2**20] * 3, 3, 10, 1, DEVICE)
    points = torch.tensor([[5.0, 0, 2**20 - 1], [5, 0, 2**19 - 1]], device=DEVICE)
    assert torch.equal(voxeliser(points)[1], points.flip(1).int())


def test_a_pickled_voxeliser_works_in_forked_loaders():
    settings, points = random_case(2, 3)
    voxeliser = utils.Point2VoxelCPU3d(**settings)
    copy = pickle.loads(pickle.dumps(voxeliser))
    clouds = np.split(points, 4)
    expected = [[part.numpy() for part in voxeliser.point_to_voxel(cloud)] for cloud in clouds]
    loader = torch.utils.data.DataLoader(
        clouds,
        batch_size=None,
        collate_fn=lambda cloud: [part.numpy() for part in copy.point_to_voxel(cloud)],
        num_workers=2,
        multiprocessing_context="fork",
        timeout=60,
    )
    assert_same(list(loader), expected)


@pytest.mark.parametrize("invalid", [0, -7])
@pytest.mark.parametrize("shape", [(5,), (5, 3), (5, 2, 3)])
def test_points_get_their_voxels_features_and_pass_back_gradients(shape, invalid):
    ids = torch.tensor([4, -1, 0, 0, 2, -1])
    features = torch.randn(shape, device=DEVICE, generator=torch.Generator(DEVICE).manual_seed(0))
    features.requires_grad_()
    results = []
    for module in (utils, spconv.pytorch.utils):
        gathered = module.gather_features_by_pc_voxel_id(features, ids, invalid)
        results.append([gathered, *torch.autograd.grad(gathered.square().sum(), features)])
    assert_same(*results)


@pytest.mark.parametrize(
    ("ids", "error"), [([5], IndexError), ([-2], IndexError), ([0.0], ValueError), ([[0]], ValueError)]
)
def test_bad_voxel_ids_are_refused(ids, error):
    with pytest.raises(error, match="pc_voxel_id"):
        utils.gather_features_by_pc_voxel_id(torch.ones(5, 2, device=DEVICE), torch.tensor(ids))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("vsize_xyz", []),
        ("vsize_xyz", [1, 0, 1]),
        ("vsize_xyz", [1, np.nan, 1]),
        ("coors_range_xyz", [0, 0, 1, 1]),
        ("coors_range_xyz", [0, 0, 0, 1, -1, 1]),
        ("coors_range_xyz", [0, 0, 0, 1, np.inf, 1]),
        ("coors_range_xyz", [0, 0, 0, 1e7, 1e7, 1e7]),
        ("num_point_features", 2),
        ("max_num_voxels", -1),
        ("max_num_voxels", 1.5),
        ("max_num_points_per_voxel", 0),
    ],
)
def test_bad_settings_are_refused_by_name(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        utils.PointToVoxel(**KITTI | {name: value})


def test_bad_points_are_refused():
    voxeliser = utils.PointToVoxel(**KITTI)
    for points, error, words in [
        (np.zeros((2, 4)), TypeError, "a tensor"),
        (torch.zeros(2, 4).half(), TypeError, "float32"),
        (torch.zeros(2, 3), ValueError, "shape"),
        (torch.zeros(4), ValueError, "shape"),
        (torch.zeros(2, 4, device="meta"), ValueError, "made for cpu"),
    ]:
        with pytest.raises(error, match=words):
            voxeliser(points)
    with pytest.raises(TypeError, match="tensorview"):
        utils.Point2VoxelCPU3d(**KITTI).point_to_voxel([[0.0] * 4])
    with pytest.raises(ValueError, match="needs 2 values"):
        utils.Point2VoxelCPU2d(**KITTI)
