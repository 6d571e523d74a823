"""Short hashes of a study's data and of its code."""

import ast
import dataclasses
import hashlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import survsel

_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scikit-survival", "scipy")
_PRESENTATION = ("survsel.plots", "survsel.papers.sources", "survsel.papers.pages", "survsel.papers.claims")


def data_fingerprint(value: Any) -> str:
    """Hash values, not their pickles, so that the hash holds on other machines and library versions."""
    return _digest(_encode(leaf) for leaf in _leaves(value))


def code_fingerprint(value: Any) -> str:
    """Hash the modules of the functions and classes in ``value``, and all of survsel that they import.

    Comments, docstrings and the modules that only present results do not count.
    """
    pending = [leaf.__module__ for leaf in _leaves(value) if callable(leaf) and hasattr(leaf, "__module__")]
    sources: dict[str, str] = {}
    while pending:
        module = pending.pop()
        if module in sources or module.startswith(_PRESENTATION) or (path := _source_file(module)) is None:
            continue
        tree = ast.parse(path.read_bytes())
        pending += [name for name in _imports(tree) if name.startswith("survsel.")]
        sources[module] = _without_docstrings(tree)
    return _digest(text.encode() for text in [*sorted(sources.values()), *map(version, _LIBRARIES)])


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part).digest())
    return digest.hexdigest()[:16]


def _leaves(value: Any) -> Iterator[Any]:
    """Flatten to arrays, plain values, functions and classes."""
    parts: Iterable[Any]
    if isinstance(value, type):
        parts = ()
        yield value
    elif isinstance(value, pd.DataFrame):
        numeric = all(dtype.kind in "biuf" for dtype in set(value.dtypes))
        columns = [value.to_numpy(float)] if numeric else [column.to_numpy() for _, column in value.items()]
        parts = [value.index, value.columns, *columns]
    elif isinstance(value, pd.Series | pd.Index):
        parts = [value.to_numpy(), *([value.index] if isinstance(value, pd.Series) else [])]
    elif isinstance(value, np.ndarray) and value.dtype.names:
        parts = [value[name] for name in value.dtype.names]
    elif isinstance(value, Mapping):
        parts = [list(value.items())]
    elif isinstance(value, list | tuple | range):
        parts = [len(value), *value]
    elif isinstance(value, partial):
        parts = [value.func, value.args, value.keywords]
    elif dataclasses.is_dataclass(value):
        parts = [type(value), *(getattr(value, field.name) for field in dataclasses.fields(value))]
    elif hasattr(value, "get_params"):
        parts = [type(value), value.get_params(deep=False)]
    else:
        parts = ()
        yield value
    for part in parts:
        yield from _leaves(part)


def _encode(leaf: Any) -> bytes:
    if isinstance(leaf, np.ndarray | np.generic):
        if leaf.dtype.kind != "f" or leaf.ndim == 0:
            return repr(leaf.tolist()).encode()
        # Single precision hides the last bits, in which a logarithm or a mean differs between CPUs.
        return repr(leaf.shape).encode() + np.nan_to_num(leaf.astype("<f4"), nan=-np.inf).tobytes()
    if leaf is None or isinstance(leaf, str | int | float):
        return repr(leaf).encode()
    if hasattr(leaf, "__qualname__"):
        return leaf.__qualname__.encode()
    raise TypeError(f"A study's inputs cannot hold a {type(leaf).__name__}: pass arrays or plain values.")


def _source_file(module: str) -> Path | None:
    if module.startswith("survsel."):
        stem = Path(survsel.__file__).parent.joinpath(*module.split(".")[1:])
        return next(
            (path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None
        )
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return Path(file) if file.endswith(".py") else None


def _imports(tree: ast.Module) -> Iterator[str]:
    """Every name that may be an imported module, including the homes of survsel's lazy public names."""
    for node in ast.walk(tree):
        names = []
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            names = [alias.name for alias in node.names]
            yield from [node.module, *(f"{node.module}.{name}" for name in names)]
        elif isinstance(node, ast.Attribute):
            names = [node.attr]
        yield from (getattr(survsel, name).__module__ for name in names if name in survsel.__all__)


def _without_docstrings(tree: ast.Module) -> str:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.dump(tree)
