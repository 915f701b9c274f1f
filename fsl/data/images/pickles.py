"""Read the benchmarks' pickles without running any code in them."""

import collections
import pickle
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from fsl.errors import FslError, reading


class _Array(np.ndarray):
    """An array rebuilt from bytes and a validated dtype, so that NumPy never sees unchecked state from the file."""

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, fortran, data = state[-4:]
        super().__setstate__((1, shape, dtype.dtype, bool(fortran), bytes(data)))  # type: ignore[arg-type]


class _Dtype:
    """A dtype restricted to numbers and text, because an array of objects would hold raw pointers."""

    def __init__(self, code: str | bytes, *_: object) -> None:
        self.dtype = np.dtype(text(code))
        if self.dtype.kind not in "biufSU":
            raise pickle.UnpicklingError(f"it holds an array of {self.dtype}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = np.dtype(text(state[1]) + self.dtype.str[1:])


_NUMPY = {
    "ndarray": "ndarray",  # only ever passed to _reconstruct
    "dtype": _Dtype,
    "_reconstruct": lambda *_: _Array(0),
    "scalar": lambda dtype, data: np.frombuffer(data, dtype.dtype)[0].item(),
    "_frombuffer": lambda data, dtype, shape, order: np.frombuffer(data, dtype.dtype).reshape(shape, order=order),
}
_PLAIN = {
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("collections", "defaultdict"): collections.defaultdict,
    ("builtins", "list"): list,
    ("__builtin__", "list"): list,
    ("_codecs", "encode"): lambda string, _: string.encode("latin1"),  # bytes, as protocol 2 stores them
}


class _Restricted(pickle._Unpickler):
    """A restricted pure-Python unpickler. The C one allocates as much memory as a damaged index asks for."""

    def load_bytearray8(self: Any) -> None:
        self.append(bytearray(self.read(int.from_bytes(self.read(8), "little"))))  # no more than the file holds

    dispatch: ClassVar = pickle._Unpickler.dispatch | {pickle.BYTEARRAY8[0]: load_bytearray8}

    def find_class(self, module: str, name: str) -> Any:
        found = _NUMPY.get(name) if module.split(".")[0] == "numpy" else _PLAIN.get((module, name))
        if found is None:
            raise _Refused(f"{module}.{name}")
        return found


class _Refused(Exception):
    pass


def text(name: object) -> str:
    """Convert a key to str. Strings pickled by Python 2 are loaded as bytes."""
    return name.decode() if isinstance(name, bytes) else str(name)


def read_pickle(path: Path) -> Any:
    """Load a pickle of containers, numbers, text and NumPy arrays. The keys of a top-level dict become strings."""
    with reading(path, "a pickle of arrays"), path.open("rb") as file:
        try:
            content = _Restricted(file, encoding="bytes").load()
        except _Refused as refused:
            raise FslError(
                f"{path} is refused: it holds a {refused}, and only containers and arrays are read. "
                "Replace it with the data set's own file."
            ) from None
        return {text(key): value for key, value in content.items()} if isinstance(content, dict) else content
