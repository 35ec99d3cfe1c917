"""The names under which a method written for release 0.1 imports three modules."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "bagwise.kernels": "bagwise.functions.kernels",
    "bagwise.nystroem": "bagwise.functions.nystroem",
    "bagwise.settings": "bagwise._support.settings",
}


class _Importer:
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


sys.meta_path.append(_Importer())
