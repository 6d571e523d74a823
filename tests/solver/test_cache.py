import pytest

from survsel.solver.kernels import jit


def double(x):
    return 2 * x


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("share_left", [0, 0.5])
def test_a_damaged_cache_is_compiled_again_and_repaired(suffix, share_left, tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_CACHE_FOLDER", str(tmp_path))
    assert jit.kernel(double)(1) == 2
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(share_left * file.stat().st_size)])
    damaged, repaired = jit.kernel(double), jit.kernel(double)
    assert (damaged(2), repaired(3)) == (4, 6)
    assert not damaged.stats.cache_hits
    assert repaired.stats.cache_hits
