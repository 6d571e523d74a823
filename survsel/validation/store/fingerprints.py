"""Short hashes that tell one computation from another.

Values are hashed, not their pickles, so that a hash holds on other machines and with other library versions.
"""

import copyreg
import dataclasses
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from survsel.errors import RefusalError

_PACKAGE = Path(__file__).parents[2]
_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")
_PRESENTATION = ("cli", "plots", "report")


def data_fingerprint(value: Any) -> str:
    """Hash data, settings and models. The user's own functions and classes count by what they do."""
    return _digest(_encode(leaf) for leaf in _leaves(value, ()))


def code_fingerprint(function: Callable) -> str:
    """Hash the code that a study's function may run: its own file, survsel, and the libraries' versions."""
    files = sorted(_PACKAGE.rglob("*.py"))
    files = [path for path in files if path.relative_to(_PACKAGE).parts[0] not in _PRESENTATION]
    own_file = _file_of(function)
    parts = [path.read_bytes() for path in [*files, own_file] if path and path.is_file()]
    parts += [version(library).encode() for library in _LIBRARIES]
    parts.append(data_fingerprint(getattr(function, "__code__", None)).encode())  # a notebook has no file
    return _digest(parts)


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part).digest())
    return digest.hexdigest()[:16]


def _leaves(value: Any, above: tuple[int, ...]) -> Iterator[Any]:
    """Flatten to arrays and plain values. `above` holds the objects that this one is inside."""
    is_array = isinstance(value, np.ndarray) and not value.dtype.names
    if is_array or value is None or isinstance(value, np.generic | str | bytes | int | float | complex):
        yield value
    elif id(value) in above:  # such as a function that calls itself
        yield above.index(id(value))
    else:
        for part in _parts(value):
            yield from _leaves(part, (*above, id(value)))


def _parts(value: Any) -> Iterable[Any]:
    """What defines an object, one level down."""
    if isinstance(value, pd.DataFrame):
        numeric = all(dtype.kind in "biuf" for dtype in set(value.dtypes))
        columns = [value.to_numpy(float)] if numeric else [column.to_numpy() for _, column in value.items()]
        levels = [dtype.categories for dtype in value.dtypes if isinstance(dtype, pd.CategoricalDtype)]
        return [value.index, value.columns, *columns, *levels]
    if isinstance(value, pd.Series):
        return [value.to_numpy(), value.index]
    if isinstance(value, pd.Index):
        return [value.to_numpy()]
    if isinstance(value, np.ndarray):
        return [value[name] for name in value.dtype.names or ()]
    if isinstance(value, Mapping):
        return [list(value.items())]
    if isinstance(value, list | tuple | range):
        return [len(value), *value]
    if isinstance(value, set | frozenset):
        return ["set", sorted(map(data_fingerprint, value))]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, type | FunctionType | MethodType | CodeType | ModuleType | property):
        return _code_parts(value)
    if dataclasses.is_dataclass(value):
        return [type(value), *(getattr(value, field.name) for field in dataclasses.fields(value))]
    if isinstance(value, BaseEstimator) and _is_installed(type(value)):
        return [type(value), _changed_settings(value)]
    return _state(value)


def _changed_settings(estimator: BaseEstimator) -> dict[str, Any]:
    """Defaults are left out, so that a library's new parameter does not outdate every stored result."""
    parameters = inspect.signature(type(estimator)).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    return {
        name: value
        for name, value in sorted(vars(estimator).items())
        if name not in defaults or data_fingerprint(value) != data_fingerprint(defaults[name])
    }


def _code_parts(value: Any) -> list[Any]:
    """Installed code goes by its name, and the spot check notices if it changes. Other code is read."""
    if isinstance(value, ModuleType):
        file = getattr(value, "__file__", None)
        is_users = file is not None and not _is_installed_file(Path(file))
        return [value.__name__, Path(str(file)).read_bytes() if is_users else None]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if _is_installed(value):
        # survsel's own modules are left out, so that its files can be rearranged.
        module = "" if value.__module__.startswith("survsel.") else f"{value.__module__}."
        return [module + value.__qualname__]
    if isinstance(value, type):
        return [value.__qualname__, value.__bases__, dict(_own_members(value))]
    used = {name: value.__globals__[name] for name in _names_in(value.__code__) if name in value.__globals__}
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    return [value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, used]


def _own_members(kind: type) -> Iterator[tuple[str, Any]]:
    """A class's methods and constants, without what Python and scikit-learn add to every class."""
    for name, member in vars(kind).items():
        member = getattr(member, "__func__", member)  # the function behind a static or class method
        is_bookkeeping = name.startswith(("__", "_abc_")) and not isinstance(member, FunctionType)
        is_added = inspect.ismemberdescriptor(member) or type(member).__name__ == "RequestMethod"
        if not is_bookkeeping and not is_added:
            yield name, member


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_installed(code: Any) -> bool:
    """Whether a function or class is a named part of Python, survsel or another installed package."""
    if "<" in code.__qualname__ or code.__module__ in (None, "__main__"):  # a lambda, or a local definition
        return False
    file = _file_of(code)
    if file is None:
        return code.__module__ in sys.builtin_module_names
    return _is_installed_file(file)


def _is_installed_file(file: Path) -> bool:
    homes = (_PACKAGE, Path(sysconfig.get_path("stdlib")))
    return any(map(file.is_relative_to, homes)) or bool({"site-packages", "dist-packages"} & set(file.parts))


def _file_of(code: Any) -> Path | None:
    file = getattr(sys.modules.get(getattr(code, "__module__", "")), "__file__", None)
    return Path(file) if file else None


def _state(value: Any) -> list[Any]:
    """Any other object, such as a splitter or a scorer, is what pickle would rebuild it from."""
    if hasattr(value, "__wrapped__"):  # a compiled or cached function
        return [value.__wrapped__]
    try:
        reduce = copyreg.dispatch_table.get(type(value))
        state = reduce(value) if reduce else value.__reduce_ex__(4)
    except TypeError:
        raise RefusalError(
            f"A store cannot tell one {type(value).__name__} from another, so it could mix up results. "
            "Use arrays and plain values in its place."
        ) from None
    if isinstance(state, str):  # the name of a function written in C
        return [getattr(value, "__module__", None), state]
    return [list(part) if isinstance(part, Iterator) else part for part in state]


def _encode(leaf: Any) -> bytes:
    if not isinstance(leaf, np.ndarray | np.generic):
        return repr(leaf).encode()
    if leaf.dtype.kind != "f" or leaf.ndim == 0:
        return repr(leaf.tolist()).encode()
    # Single precision hides the last bits, in which a logarithm or a mean differs between processors.
    with np.errstate(over="ignore", under="ignore"):
        rounded = np.nan_to_num(leaf.astype("<f4"), nan=-np.inf)
    return repr(leaf.shape).encode() + rounded.tobytes() + _too_fine_to_round(np.asarray(leaf)).tobytes()


def _too_fine_to_round(values: np.ndarray) -> np.ndarray:
    """The columns that single precision would blur, such as dates in seconds. They are hashed exactly."""
    if not values.size:
        return values
    columns = values.reshape(len(values), -1)
    low, high = np.fmin.reduce(columns), np.fmax.reduce(columns)
    size = np.maximum(abs(low), abs(high))
    with np.errstate(invalid="ignore"):
        narrow = (low < high) & (high - low < 1e-4 * size)
    out_of_range = (size > 1e30) | ((size > 0) & (size < 1e-30))
    return np.nan_to_num(columns[:, narrow | out_of_range].astype("<f8"), nan=-np.inf)
