import pytest

import gaitmodels
from gaitlab.datasets.weizmann import read_weizmann
from gaitlab.evaluation.weizmann import leave_one_out
from gaitnode.errors import GaitError
from gaitnode.gait.action import Actions


@pytest.fixture(scope="module")
def clips(data):
    return read_weizmann(data / "weizmann/original_masks.mat")


@pytest.mark.parametrize("unit", ["video", "person"])
def test_accuracy_on_unseen_clips(clips, unit):
    rates = leave_one_out(clips, unit)
    assert rates.segments >= 97
    assert rates.clips >= 97
    assert not any("walk" in mistake for mistake in rates.mistakes)


def test_the_shipped_dictionary_knows_its_own_clips(clips):
    actions = Actions(gaitmodels.read("actions.npz"))
    assert len(actions.names) == 10
    assert [actions.classify(clip.walk) for clip in clips] == [clip.action for clip in clips]


@pytest.mark.parametrize("content", [None, b"", b"not a MATLAB file" * 20])
def test_a_missing_or_foreign_file_is_named(tmp_path, content):
    path = tmp_path / "masks.mat"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(GaitError, match=r"masks\.mat"):
        read_weizmann(path)
