"""The layers behave as PyTorch's modules do."""

import copy
import gc
import multiprocessing
import os
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import latticebench.spconv as sp
import pytest
import torch
from conftest import DEVICE
from sparse import assert_near, assert_same_results, cloud, coords_of, results_of, unet
from torch import nn
from torch.utils.checkpoint import checkpoint

on_a_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="needs a GPU")


def there_and_back(channels=4):
    torch.manual_seed(0)
    return sp.SparseSequential(
        sp.SubMConv3d(channels, 8, 3),
        sp.SparseConv3d(8, 8, 3, 2, 1, indice_key="down"),
        sp.SparseAvgPool3d(3, 2, 1, indice_key="pool"),
        sp.SparseInverseConv3d(8, 8, 3, "pool"),
        sp.SparseInverseConv3d(8, 5, 3, "down"),
    ).to(DEVICE)


@pytest.fixture
def same_bits():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


class Calling(nn.Module):
    def __init__(self, model, call):
        super().__init__()
        self.__dict__.update(_modules=model._modules, call=call)

    def forward(self, x):
        return self.call(x)


@pytest.mark.usefixtures("same_bits")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_every_run_has_the_same_bits(dtype):
    x = cloud(shape=(30, 30, 30), rows=20_000, dtype=dtype)
    repeated = x.select_by_index(torch.arange(len(x.features) + 500) % len(x.features))
    model = there_and_back().to(dtype)
    for tensor in x, repeated:
        first = results_of(model, tensor)
        for _ in range(3):
            assert_same_results(results_of(model, tensor), first, share=0)


def test_strided_and_unaligned_tensors_give_the_same_results():
    x, model = cloud(channels=3), there_and_back(3)
    wanted = results_of(model, x)

    def shifted(values):
        return torch.cat([values.new_zeros(1), values.flatten()])[1:].view_as(values)

    for rearranged in shifted, lambda values: values.T.contiguous().T:
        other = sp.SparseConvTensor(rearranged(x.features), rearranged(x.indices), x.spatial_shape, 2)
        assert_same_results(results_of(model, other), wanted)
    for value in model.parameters():
        value.data = shifted(value.data)
    assert_same_results(results_of(model, x), wanted)
    assert_same_results(results_of(model.to(memory_format=torch.channels_last_3d), x), wanted)
    model(x).features.sum().backward()  # the gradient is one value, expanded


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_no_rows_give_no_rows_and_gradients_of_zero(dtype):
    x = cloud(dtype=dtype).select_by_index(slice(0))
    for model, channels in (there_and_back().to(dtype), 5), (unet().to(dtype), 16):
        y = model(x.replace_feature(x.features.requires_grad_()))
        assert y.features.shape == (0, channels)
        assert y.indices.shape == (0, 4)
        y.features.sum().backward()
        assert all(value.grad.eq(0).all() for value in model.parameters())
        assert sp.freeze(model)(x).features.shape == (0, channels)


def test_rows_may_all_fall_between_a_layers_windows_or_multiply_past_any_guess():
    lone = sp.SparseConvTensor(torch.ones(1, 2, device=DEVICE), coords_of()[:1] * 0 + 5, [12] * 3, 6)
    gone = sp.SparseConv3d(2, 3, 1, 4, indice_key="k").to(DEVICE)(lone)
    assert gone.features.shape == (0, 3)
    assert len(sp.SparseConv3d(2, 3, 5).to(DEVICE)(lone).indices) == 125
    assert len(sp.SparseConvTranspose3d(2, 3, 6, 6).to(DEVICE)(lone).indices) == 216


def test_rows_that_the_spatial_shape_cuts_off_get_a_gradient_of_zero():
    x = cloud(shape=(5, 5, 5), rows=200)
    for layer in sp.SparseAvgPool3d(2), sp.SparseMaxPool3d(2), sp.SparseConv3d(4, 4, 2, 2).to(DEVICE):
        torch.full_like(x.features, 7)  # for the allocator to hand out again
        gradient = results_of(layer, x)["input"]
        assert gradient[x.indices.eq(4).any(1)].eq(0).all()


@pytest.mark.parametrize("gradients", [True, False])
def test_a_weight_changed_in_any_way_counts_at_once(gradients):
    x, model = cloud(), unet().eval()
    conv, norm, _ = model.stem
    changes = [
        lambda: conv.weight.data.mul_(2),
        lambda: setattr(conv.weight, "data", conv.weight.data + 0.1),
        lambda: setattr(conv, "bias", nn.Parameter(torch.ones(16, device=DEVICE))),
        lambda: norm.running_var.data.add_(1),
        lambda: setattr(norm, "eps", 1),
        lambda: torch.from_dlpack(conv.weight.detach()).add_(1),
    ]
    with torch.set_grad_enabled(gradients):
        for change in changes:
            before = model(x).features
            change()
            assert not torch.equal(model(x).features, before)
            assert torch.equal(model(x).features, copy.deepcopy(model)(x).features)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_indices_changed_in_place_count_at_once(mode):
    layer = sp.SubMConv3d(4, 4, 3).to(DEVICE)
    for first in layer, sp.SparseConv3d(4, 4, 2, 2).to(DEVICE):
        with mode():
            y = first(cloud())
            before = layer(y).features
            y.indices[:, 1:] *= 2
            after = layer(y).features
            assert not torch.equal(after, before)
            assert torch.equal(
                after, layer(sp.SparseConvTensor(y.features, y.indices.clone(), y.spatial_shape, 2)).features
            )


def test_indices_changed_after_the_forward_pass_leave_its_gradients_alone():
    model = there_and_back()

    def scaled(x):
        y = model(x)
        coords = y.indices.clone()
        for indices in x.indices, y.indice_dict["down"].out_indices:
            indices[:, 1:] *= 3
        return sp.SparseConvTensor(y.features, coords, y.spatial_shape, 2)

    assert_same_results(results_of(Calling(model, scaled), cloud()), results_of(model, cloud()))


def test_copies_and_pickles_of_a_model_and_of_a_tensor_in_its_middle_work():
    x, model = cloud(), there_and_back()
    wanted = results_of(model, x)
    head, tail = sp.SparseSequential(*list(model)[:3]), sp.SparseSequential(*list(model)[3:])
    for duplicate in copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value)):
        assert_same_results(results_of(duplicate(model), x), wanted)
        with torch.no_grad():
            assert_near(tail(duplicate(head(x))).features, model(x).features)


@pytest.mark.parametrize("reentrant", [True, False])
def test_gradient_checkpointing_changes_nothing(reentrant):
    x, model = cloud(), unet()

    def saving(x):
        features = checkpoint(
            lambda f: model(x.replace_feature(f)).features, x.features, use_reentrant=reentrant
        )
        return x.replace_feature(features)

    assert_same_results(results_of(Calling(model, saving), x), results_of(model, x))


def test_a_graph_may_be_kept_and_is_otherwise_let_go_with_its_maps():
    gc.disable()
    try:
        model = there_and_back()
        y = model(cloud())
        maps = weakref.ref(y.rows().cloud)
        loss = y.features.square().sum()
        del y
        first = torch.autograd.grad(loss, model[0].weight, retain_graph=True)[0]
        loss.backward()
        assert_near(model[0].weight.grad, first)
        assert maps() is None
    finally:
        gc.enable()
    with pytest.raises(RuntimeError, match="a second time"):
        loss.backward()


def test_only_the_gradients_that_are_wanted_are_computed_and_no_second_ones():
    x, layer = cloud(), sp.SubMConv3d(4, 8, 3).to(DEVICE)
    wanted = results_of(layer, x)
    layer.weight.requires_grad_(False)
    layer(x).features.sum().backward()
    assert sp.kernels(layer)[""].keys() == {"forward", "wgrad"}
    assert_near(layer.bias.grad - wanted["bias"], torch.full_like(layer.bias, len(x.features)))
    loss = layer(x.replace_feature(x.features.requires_grad_())).features.square().sum()
    (gradient,) = torch.autograd.grad(loss, x.features, create_graph=True)
    with pytest.raises(RuntimeError, match="differentiate twice"):
        gradient.sum().backward()


def test_a_parametrised_weight_is_the_one_that_runs():
    x, layer = cloud(), sp.SubMConv3d(4, 8, 3, bias=False).to(DEVICE)
    wanted = layer(x).features * 2
    nn.utils.parametrizations.weight_norm(layer).parametrizations.weight.original0.data *= 2
    with torch.no_grad():
        assert_near(sp.SparseSequential(layer)(x).features, wanted)


def test_a_compiled_model_gives_the_same_results():
    x, model = cloud(), unet()
    wanted = results_of(copy.deepcopy(model), x)
    compiled = torch.compile(model, backend="inductor" if DEVICE == "cuda" else "aot_eager")
    assert_same_results(results_of(Calling(model, compiled), x), wanted, 1e-4)
    with torch.no_grad():
        for tensor in x, cloud(1, rows=700):
            assert_near(compiled.eval()(tensor).features, model(tensor).features)
            assert torch.equal(compiled(tensor).indices, tensor.indices)


def train_as_rank(rank, folder, both_done):
    torch.distributed.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    model = there_and_back()
    parallel = nn.parallel.DistributedDataParallel(model)
    for _ in range(2):
        results = results_of(Calling(model, parallel), cloud(rank))
    torch.save(results, folder / f"{rank}.pt")
    both_done.wait(60)
    os._exit(0)  # gloo's teardown can deadlock


def test_distributed_ranks_get_the_mean_gradient(tmp_path):
    torch.multiprocessing.spawn(train_as_rank, (tmp_path, multiprocessing.get_context("spawn").Barrier(2)), 2)
    alone = [results_of(there_and_back(), cloud(rank)) for rank in (0, 1)]
    for rank in 0, 1:
        got = torch.load(tmp_path / f"{rank}.pt")
        for name, _ in there_and_back().named_parameters():
            assert_near(got[name], (alone[0][name] + alone[1][name]) / 2)


def test_a_forked_process_runs_layers_after_its_parent_did_on_threads():
    coords = coords_of(shape=(30, 30, 30), rows=8000).cpu()
    x = sp.SparseConvTensor(torch.randn(len(coords), 4), coords, [30] * 3, 2)
    layer, threads = sp.SubMConv3d(4, 4, 3).requires_grad_(False), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        wanted = layer(x).features
        loader = torch.utils.data.DataLoader(
            [x], None, num_workers=1, collate_fn=layer, multiprocessing_context="fork", timeout=60
        )
        assert torch.equal(next(iter(loader)).features, wanted)
        child = multiprocessing.get_context("fork").Process(target=layer, args=(x,), daemon=True)
        child.start()
        child.join(60)
        assert child.exitcode == 0
    finally:
        torch.set_num_threads(threads)


def test_threads_share_a_model():
    model = unet().eval()
    for run in torch.no_grad()(model.forward), sp.freeze(model):
        with ThreadPoolExecutor(4) as pool:
            outputs = list(pool.map(run, [cloud(seed % 3) for seed in range(12)]))
        for seed, output in enumerate(outputs):
            assert torch.equal(output.features, run(cloud(seed % 3)).features)


@on_a_gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_layers_run_on_the_current_stream_and_a_tensor_may_change_streams(dtype):
    x, model = cloud(dtype=dtype), there_and_back().to(dtype)
    with torch.no_grad():  # a layer with gradients may get another kernel
        frozen, wanted = sp.freeze(model), model(x).features
    late = x.replace_feature(torch.zeros_like(x.features))
    side = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side), torch.no_grad():
        y = model[0](late)
        torch.cuda._sleep(50_000_000)  # after the layer's only wait, so that no other stream sees the copy
        late.features.copy_(x.features)
        y = model[0](y.replace_feature(late.features))
        y = model[2](model[1](y))
        assert torch.equal(frozen(x).features, wanted)
    torch.cuda.current_stream().wait_stream(side)
    assert torch.equal(model[4](model[3](y)).features, wanted)


@on_a_gpu
def test_all_memory_is_pytorchs_and_running_out_of_it_raises():
    x, model = cloud(shape=(100,) * 3, rows=500_000, dtype=torch.float16), there_and_back().half()
    gc.collect()
    before = torch.cuda.memory_allocated()
    with torch.no_grad():
        y = model(x)
        assert torch.cuda.memory_allocated() - before > 27 * 4 * len(x.features)
        del y
        assert torch.cuda.memory_allocated() == before
        torch.cuda.empty_cache()
        room = torch.cuda.memory_reserved() + 40 * 2**20
        torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
        try:
            with pytest.raises(torch.cuda.OutOfMemoryError):
                model(x)
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0)
        assert model(x).features.isfinite().all()


def keyed(*layers):
    return sp.SparseSequential(sp.SparseConv3d(4, 4, 3, 2, indice_key="k"), *layers)


def with_weight(layer, weight):
    layer.weight = nn.Parameter(weight)
    return layer


MISTAKES = {
    "4d layers are left out": lambda x: sp.SubMConv4d(4, 4, 3),
    "timers are left out": lambda x: sp.SparseConvTensor(
        x.features, x.indices, x.spatial_shape, 2, benchmark=True
    ),
    "must be int32": lambda x: sp.SparseConvTensor(x.features, x.indices.long(), x.spatial_shape, 2),
    r"must be \[rows, 3\]": lambda x: sp.SparseConvTensor(x.features, x.indices, [9, 9], 2),
    "3 groups": lambda x: sp.SubMConv3d(4, 6, 3, groups=3),
    "at least 1": lambda x: sp.SparseConv3d(4, 4, 3, 0),
    "kernel cannot be": lambda x: sp.ops.get_deconv_output_size([8], [-1], [1], [0], [1], [0]),
    "each of 3 axes": lambda x: sp.SparseConv3d(4, 4, (3, 3)),
    "paddings at least 0": lambda x: sp.SparseConv3d(4, 4, 3, padding=-1)(x),
    "odd kernel_size": lambda x: sp.SubMConv3d(4, 4, 2)(x),
    "past the limit of 1024": lambda x: sp.SparseConv3d(4, 4, 3, 2000)(x),
    "does not fit 32 bits": lambda x: sp.SparseConv3d(4, 4, 3, 2**32 + 2)(x),
    "turns a spatial_shape": lambda x: sp.SparseConv3d(4, 4, 13)(x),
    "with 3 axes": lambda x: sp.SubMConv2d(4, 4, 3)(x),
    "not a torch.Tensor": lambda x: sp.SubMConv3d(4, 4, 3)(x.features),
    r"must be \[\d+, 5\]": lambda x: sp.SubMConv3d(5, 4, 3)(x),
    r"not \[7, 4\]": lambda x: sp.SubMConv3d(4, 4, 3)(x.replace_feature(x.features[:7])),
    "but the weight is": lambda x: sp.SubMConv3d(4, 4, 3).half()(x),
    "not torch.float64": lambda x: sp.SparseMaxPool3d(2)(x.replace_feature(x.features.double())),
    "the weight must be": lambda x: with_weight(sp.SubMConv3d(4, 4, 3), torch.ones(4, 3, 4))(x),
    "is on meta": lambda x: sp.SubMConv3d(4, 4, 3).to("meta")(x),
    "are on meta": lambda x: sp.SparseMaxPool3d(2)(x.replace_feature(x.features.to("meta"))),
    "is in use": lambda x: keyed(sp.SubMConv3d(4, 4, 3, indice_key="k"))(x),
    "none before it had": lambda x: keyed(sp.SparseInverseConv3d(4, 4, 3, "other"))(x),
    "has a kernel_size of": lambda x: keyed(sp.SparseInverseConv3d(4, 4, 2, "k"))(x),
    "needs the rows": lambda x: keyed(sp.SparseMaxPool3d(2), sp.SparseInverseConv3d(4, 4, 3, "k"))(x),
}


@pytest.mark.parametrize("gradients", [True, False])
@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_raises_with_its_cause(cause, gradients):
    x = cloud()
    with (
        torch.device(DEVICE),
        torch.set_grad_enabled(gradients),
        pytest.raises((ValueError, TypeError, NotImplementedError), match=cause),
    ):
        MISTAKES[cause](x)
