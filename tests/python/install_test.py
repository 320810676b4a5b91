"""`latticebench.spconv.install()`. It changes the whole process, so each test starts its own."""

import subprocess
import sys
import textwrap

import pytest

INSTALL = """
    import sys
    import latticebench.spconv as ours
    ours.install()
"""


@pytest.fixture
def python(tmp_path):
    def run(*parts):
        program = "\n".join(map(textwrap.dedent, parts))
        ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout.splitlines()

    return run


def test_every_way_to_import_spconv_gives_ours(python):
    printed = python(
        INSTALL,
        """
        import importlib, importlib.util
        import spconv
        assert spconv.constants is ours.constants and spconv.ConvAlgo is ours.ConvAlgo
        assert importlib.util.find_spec("spconv") is spconv.__spec__
        assert importlib.util.find_spec("spconv.pytorch") is ours.__spec__
        print(spconv.__version__)

        for name in "conv modules utils core pool tables identity ops functional constants".split():
            assert importlib.import_module(f"spconv.pytorch.{name}") is getattr(ours, name), name
        for name in "utils core constants".split():
            assert importlib.import_module(f"spconv.{name}") is getattr(spconv, name) is getattr(ours, name)

        import spconv.pytorch as spconv
        import spconv.pytorch.conv as conv
        from spconv.core import ConvAlgo
        from spconv.pytorch import SubMConv3d, SubMConv4d
        from spconv.pytorch.conv import SparseConvolution
        from spconv.pytorch.utils import PointToVoxel
        assert spconv is ours and conv is ours.conv and ConvAlgo is ours.ConvAlgo
        assert SubMConv3d is ours.SubMConv3d and issubclass(SubMConv3d, SparseConvolution)
        assert spconv.modules.is_spconv_module(SubMConv3d(1, 1, 3))

        before = dict(sys.modules), list(sys.meta_path)
        ours.install()
        assert before == (sys.modules, sys.meta_path)
        """,
    )
    assert printed == ["2.3.8"]


def test_other_submodules_come_neither_from_spconv_nor_from_our_folder(python):
    missing = ["pytorch.quantization", "pytorch.hash", "core_cc", "pytorch.aliases", "aliases"]
    printed = python(
        INSTALL,
        f"""
        for name in {missing}:
            try:
                __import__("spconv." + name)
            except ImportError as error:
                print(error)
        for name, module in sys.modules.items():
            assert not name.startswith("spconv.") or module.__name__.startswith("latticebench."), name
        """,
    )
    assert printed == [f"latticebench.spconv has no counterpart of spconv.{name}" for name in missing]


def test_installing_after_spconv_is_refused_and_changes_nothing(python):
    printed = python("""
        import spconv.pytorch
        import latticebench.spconv
        try:
            latticebench.spconv.install()
        except RuntimeError as error:
            print(error)
        from spconv.pytorch import SubMConv3d, hash
        print(SubMConv3d.__module__)
    """)
    assert "already imported" in printed[0] and printed[1] == "spconv.pytorch.conv"


def test_a_model_that_spconv_pickled_runs_on_ours(python):
    run = """
        def run(model):
            torch.manual_seed(1)
            indices = (torch.rand(2, 8, 8, 8) < 0.3).nonzero().int().contiguous()
            x = spconv.SparseConvTensor(torch.rand(len(indices), 3), indices, [8, 8, 8], 2)
            with torch.no_grad():
                return model(x).dense()
    """
    imports = "import torch, spconv.pytorch as spconv"
    python(
        imports,
        run,
        """
        torch.manual_seed(0)
        algo = spconv.ConvAlgo.Native  # the only one that its CUDA wheels run on the CPU
        model = spconv.SparseSequential(
            spconv.SubMConv3d(3, 4, 3, bias=False, indice_key="same", algo=algo),
            torch.nn.BatchNorm1d(4),
            torch.nn.ReLU(),
            spconv.SparseConv3d(4, 5, 2, 2, bias=False, indice_key="down", algo=algo),
            spconv.SparseInverseConv3d(5, 4, 2, bias=False, indice_key="down", algo=algo),
            torch.nn.ReLU(),
            spconv.SparseMaxPool3d(2, algo=algo),
        ).eval()
        torch.save((model, run(model)), "model.pt")
        """,
    )
    printed = python(
        INSTALL,
        imports,
        run,
        """
        model, expected = torch.load("model.pt", weights_only=False)
        torch.testing.assert_close(run(model), expected)
        print(type(model) is ours.SparseSequential and type(model[0]) is ours.SubMConv3d)
        """,
    )
    assert printed == ["True"]


@pytest.mark.parametrize("has_cumm", [True, False])
def test_a_loader_voxelises_through_tensorview_with_or_without_cumm(python, has_cumm):
    hide_cumm = """
        import sys
        from importlib.machinery import PathFinder
        find_spec = PathFinder.find_spec
        PathFinder.find_spec = lambda name, *more: None if name == "cumm" else find_spec(name, *more)
    """
    printed = python(
        "" if has_cumm else hide_cumm,
        INSTALL,
        """
        import cumm.tensorview as tv
        import numpy as np
        import spconv.utils
        from spconv.utils import Point2VoxelCPU3d
        # Loaders take these names for a sign of spconv 1.
        assert not hasattr(spconv.utils, "VoxelGenerator") and not hasattr(spconv.utils, "VoxelGeneratorV2")
        points = np.array([[0.5, 1.5, 2.5], [0.6, 1.6, 2.6]], np.float32)
        voxeliser = Point2VoxelCPU3d([1, 1, 1], np.array([0, 0, 0, 4, 4, 4], np.float32), 3, 10, 5)
        _, indices, counts = voxeliser.point_to_voxel(tv.from_numpy(points))
        print(tv.__name__, indices.numpy(), counts.numpy())
        """,
    )
    assert printed == [f"{'cumm' if has_cumm else 'latticebench.spconv'}.tensorview [[2 1 0]] [2]"]
