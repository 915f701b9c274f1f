import pickle
import resource
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from fsl.data.images.pickles import read_pickle
from fsl.errors import FslError
from tests.helpers import Payload


@given(
    arrays.arrays(st.sampled_from(["u1", "<i8", ">i4", "f4"]), arrays.array_shapes()), st.integers(2, 5), st.booleans()
)
def test_arrays_come_back_as_they_were(array, protocol, fortran):
    array = np.asfortranarray(array) if fortran else array
    with tempfile.TemporaryDirectory() as folder:
        content = {"a": array, "rows": defaultdict(list, n=[np.int64(3)])}
        Path(folder, "p").write_bytes(pickle.dumps(content, protocol))
        found = read_pickle(Path(folder, "p"))
    np.testing.assert_array_equal(found["a"], array)
    assert found["rows"] == {"n": [3]}


def test_a_python_2_pickle_is_read():
    # {"x": array([1, 255], dtype=uint8)}, with Python 2's byte strings and NumPy 1's module names.
    Path("p").write_bytes(
        b"\x80\x02}U\x01xcnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01K\x02\x85"
        b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb"
        b"\x89U\x02\x01\xfftbs."
    )
    assert read_pickle(Path("p"))["x"].tolist() == [1, 255]


@pytest.mark.parametrize("content", [Payload("ran"), np.array([{}], dtype=object), np.load, Path("x")], ids=range(4))
def test_anything_else_is_refused_and_nothing_runs(content):
    Path("bad.pkl").write_bytes(pickle.dumps({"image_data": content}))
    with pytest.raises(FslError, match=r"bad\.pkl.*it holds"):
        read_pickle(Path("bad.pkl"))
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "claim", [b"K\x01r\x00\x00\x00\x08", b"\x96" + (2**30).to_bytes(8, "little")], ids=["memo", "bytes"]
)
def test_a_size_that_the_file_only_claims_is_not_filled(claim, tmp_path):
    (tmp_path / "a.pkl").write_bytes(b"\x80\x05" + claim)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    with pytest.raises(FslError, match="damaged or cut off"):
        read_pickle(tmp_path / "a.pkl")
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 400  # A gigabyte is 512 huge pages.
