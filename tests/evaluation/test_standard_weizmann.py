import pytest

from gaitlab.datasets.weizmann import read_weizmann
from gaitlab.evaluation.weizmann import leave_one_out
from gaitnode.errors import GaitError


@pytest.fixture(scope="module")
def clips(data):
    return read_weizmann(data / "weizmann/original_masks.mat")


@pytest.mark.parametrize("unit", ["video", "person"])
def test_accuracy_on_unseen_clips(clips, unit):
    rates = leave_one_out(clips, unit)
    assert rates.segments >= 97
    assert rates.clips >= 97
    assert not any("walk" in mistake for mistake in rates.mistakes)


@pytest.mark.parametrize("content", [None, b"", b"not a MATLAB file" * 20])
def test_a_missing_or_foreign_file_is_named(tmp_path, content):
    path = tmp_path / "masks.mat"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(GaitError, match=r"masks\.mat"):
        read_weizmann(path)
