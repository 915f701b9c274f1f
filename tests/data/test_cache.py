from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fsl.data.cache import cached_rows


@pytest.fixture
def build(data_dir):
    def blocks(notes):
        blocks.calls += 1
        notes["n"] = 3
        yield np.zeros((1, 2), np.uint8)
        yield np.ones((2, 2), np.uint8)

    blocks.calls = 0
    return blocks


def test_it_is_built_once_for_each_key(build):
    for key, calls in (("a", 1), ("a", 1), ("b", 2)):
        rows, notes = cached_rows("x", key, build)
        assert (rows.tolist(), notes, build.calls) == ([[0, 0], [1, 1], [1, 1]], {"n": 3}, calls)
    assert isinstance(rows.base, np.memmap)


def test_a_failed_build_leaves_nothing_that_passes_for_a_cache(build, tmp_path):
    def failing(notes):
        yield np.full((3, 2), 9, np.uint8)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_rows("x", "a", failing)
    assert {path.name for path in (tmp_path / "cache" / "x").iterdir()} <= {".lock"}
    assert cached_rows("x", "a", build)[0].max() == 1


@pytest.mark.parametrize("name", ["rows.bin", "index.json"])
def test_a_cut_off_cache_is_rebuilt(build, tmp_path, name):
    cached_rows("x", "a", build)
    (tmp_path / "cache" / "x" / name).write_bytes(b"{")
    assert cached_rows("x", "a", build)[0].sum() == 4


def test_two_builders_both_succeed(build):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: cached_rows("x", "a", build)[0].sum(), range(2))) == [4, 4]
    assert build.calls == 1
