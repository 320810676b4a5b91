"""The sum of tensors with different rows. spconv's functions on index pairs are left out."""

import torch

from .core import SparseConvTensor


def sparse_add(*tens: SparseConvTensor) -> SparseConvTensor:
    """On the rows of the largest tensor if it has them all, so that its inverse layers still work."""
    largest = max(tens, key=lambda x: len(x.features))
    for x in tens:
        sizes = [(list(each.spatial_shape), each.batch_size, each.features.shape[1]) for each in (x, largest)]
        if sizes[0] != sizes[1]:
            raise ValueError(f"spatial_shape, batch_size and channels must agree: {sizes[0]} and {sizes[1]}")
    cells, places = torch.unique(torch.cat([x.indices for x in tens]), dim=0, return_inverse=True)
    features = torch.cat([x.features for x in tens])
    sums = features.new_zeros(len(cells), features.shape[1]).index_add_(0, places, features)
    own_places = places.split([len(x.features) for x in tens])[tens.index(largest)]
    if len(own_places) == len(cells) == len(own_places.unique()):
        return largest.replace_feature(sums[own_places])
    return SparseConvTensor(sums, cells, largest.spatial_shape, largest.batch_size)


sparse_add_hash_based = sparse_add


def __getattr__(name: str) -> object:
    raise AttributeError(
        f"latticebench.spconv.functional has no {name}: call a layer, which keeps its own maps"
    )
