"""Makes `import spconv` give this package."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import tensorview

_UNDER_SPCONV = ["constants", "core", "utils"]
_UNDER_PYTORCH = [*_UNDER_SPCONV, "conv", "functional", "identity", "modules", "ops", "pool", "tables"]


class _OtherSubmodules:
    """Refuses what is not aliased. Python would search our folder for it, and run a file a second time."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if name.startswith("spconv.") and isinstance(sys.modules.get("spconv"), _StandIn):
            raise ModuleNotFoundError(f"latticebench.spconv has no counterpart of {name}", name=name)


class _StandIn(ModuleType):
    """A package with no folder, so that nothing is found under it on disk."""

    def __init__(self, name: str, **members: Any) -> None:
        super().__init__(name, f"latticebench's stand-in for {name}.")
        self.__spec__ = ModuleSpec(name, None, is_package=True)
        self.__package__ = name
        self.__path__ = []
        vars(self).update(members)


def install() -> None:
    """From now on in this process, `spconv` and its submodules are ours. Call it before they are imported."""
    imported = sys.modules.get("spconv")
    if isinstance(imported, _StandIn):
        return
    if imported is not None:
        raise RuntimeError(
            "spconv is already imported, and the code that imported it would go on using it: "
            "call latticebench.spconv.install() first"
        )

    package = importlib.import_module(__package__)
    ours = {name: importlib.import_module(f".{name}", __package__) for name in _UNDER_PYTORCH}
    sys.modules["spconv"] = _StandIn(
        "spconv",
        pytorch=package,
        ConvAlgo=package.ConvAlgo,
        __version__=package.__version__,
        SPCONV_VERSION_NUMBERS=[int(number) for number in package.__version__.split(".")],
        **{name: ours[name] for name in _UNDER_SPCONV},
    )
    sys.modules["spconv.pytorch"] = package
    sys.modules.update({f"spconv.{name}": ours[name] for name in _UNDER_SPCONV})
    sys.modules.update({f"spconv.pytorch.{name}": ours[name] for name in _UNDER_PYTORCH})
    sys.meta_path.insert(0, _OtherSubmodules)

    if sys.modules.get("cumm") is None and importlib.util.find_spec("cumm") is None:
        sys.modules["cumm"] = _StandIn("cumm", tensorview=tensorview)
        sys.modules["cumm.tensorview"] = tensorview
