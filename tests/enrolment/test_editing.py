import pytest

from gaitlab.enrolment.editing import locked
from gaitnode.errors import GaitError


def test_a_link_shares_the_lock_of_its_target(tmp_path):
    (tmp_path / "link").symlink_to("site.gallery")
    with locked(tmp_path / "link"):
        assert [path.name for path in tmp_path.glob("*.lock")] == [".site.gallery.lock"]


def test_a_lock_that_cannot_be_made_names_the_gallery(tmp_path):
    with pytest.raises(GaitError, match=r"cannot change .*site\.gallery"), locked(tmp_path / "gone/site.gallery"):
        pass
