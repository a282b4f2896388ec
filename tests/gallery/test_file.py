import unicodedata
from datetime import UTC, datetime

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitnode.errors import GaitError
from gaitnode.gallery import file
from gaitnode.gallery.gallery import MOST_PEOPLE, Enrolment, Gallery, Rows
from tests.support.figures import random_walk

SMALL = Gallery((Enrolment.of("Alice", "a.mp4", "masks", random_walk(0, 3)),), {"fusion.json": b"{}"})
NAMES = st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=40).filter(str.strip)


@given(NAMES, st.integers(0, 99), st.integers(1, 40))
def test_any_name_and_walk_come_back_whole(name, seed, frames):
    walk = random_walk(seed, frames)
    gallery = Gallery((Enrolment.of(name, "clip", "masks", walk),))
    again = file.decode(file.encode(gallery), "it")
    assert (again.people, again.id) == ([unicodedata.normalize("NFC", name).strip()], gallery.id)
    for field in ("silhouettes", "times", "boxes"):
        np.testing.assert_array_equal(getattr(again.walks[0].walk(), field), getattr(walk, field))


@given(st.data())
def test_any_flipped_bit_or_lost_tail_is_noticed(data):
    content = bytearray(file.encode(SMALL))
    place = data.draw(st.integers(0, len(content) - 1))
    with pytest.raises(GaitError, match=r"damaged|not a gallery"):
        file.decode(bytes(content[:place]), "it")
    content[place] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(GaitError, match=r"damaged|not a gallery"):
        file.decode(bytes(content), "it")


def test_saving_leaves_one_private_file(tmp_path):
    file.save(SMALL, tmp_path / "site.gallery")
    (saved,) = tmp_path.iterdir()
    assert file.load(saved) == SMALL
    assert saved.stat().st_mode & 0o077 == 0


def test_saving_keeps_a_link_unless_it_loops(tmp_path):
    for link, target in (("link", "site.gallery"), ("loop", "loop")):
        (tmp_path / link).symlink_to(target)
        file.save(SMALL, tmp_path / link)
        assert file.load(tmp_path / target) == SMALL


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge").open("wb") as huge:
        huge.truncate(file.LARGEST_FILE + 1)
    with pytest.raises(GaitError, match="at most 128 MiB"):
        file.load(path)


def test_too_many_people_are_refused():
    with pytest.raises(GaitError, match=f"at most {MOST_PEOPLE} people"):
        Gallery(tuple(Enrolment(str(i), "", "", 1, b"", b"") for i in range(MOST_PEOPLE + 1)))


def test_removing_a_person_leaves_only_their_id_however_the_accent_is_typed():
    zoe = Enrolment.of("Zoe\u0308", "z.mp4", "masks", random_walk(1))
    both = SMALL.adding([zoe])
    rest = file.decode(file.encode(both.without("Zo\u00eb")), "it")
    assert (rest.walks, rest.id, list(rest.removed)) == (SMALL.walks, SMALL.id, [both.person_ids[zoe.person]])
    assert not rest.adding([zoe]).removed


def test_a_walk_is_not_added_twice():
    assert SMALL.adding(SMALL.walks) == SMALL


def test_ids_outlast_a_new_name_and_the_loss_of_the_first_walk():
    (first,), second = SMALL.walks, Enrolment.of("Alice", "b.mp4", "masks", random_walk(1))
    changed = SMALL.adding([second]).keeping(lambda walk: walk.id != first.id).renaming("Alice", "Alicia")
    (left,) = file.decode(file.encode(changed), "it").walks
    assert (left.person, left.person_id, left.id) == ("Alicia", first.person_id, second.id)


def test_a_newcomer_who_takes_a_former_name_gets_an_id_of_their_own():
    both = SMALL.renaming("Alice", "Alicia").adding(SMALL.walks)
    assert both.person_ids["Alicia"] == SMALL.person_ids["Alice"] != both.person_ids["Alice"]
    with pytest.raises(GaitError, match="already called Alicia"):
        both.renaming("Alice", "Alicia")


def test_the_gallerys_id_changes_with_whatever_can_sway_a_verdict_and_nothing_else():
    def id_with(person="Alice", source="a.mp4", seed=0, **origin):
        return Gallery((Enrolment.of(person, source, "masks", random_walk(seed), **origin),)).id

    changed = [id_with("Bob"), id_with(seed=1), id_with(camera="hall"), id_with(vouched_by="hub")]
    assert len({id_with(), *changed}) == 5
    assert id_with(source="b.mp4", time=datetime(2020, 1, 1, tzinfo=UTC)) == id_with()


@pytest.mark.parametrize(
    "rows", [Rows(3, bytes(8)), Rows(0, bytes(8)), Rows(1, b""), Rows(1, bytes(7)), Rows.of(np.full((1, 4), np.nan))]
)
def test_cached_descriptors_that_make_no_sense_are_dropped_and_the_walk_kept(rows):
    sound = {"whole": Rows(2, bytes(8)), "abstained": Rows.of(None)}
    walk = msgspec.structs.replace(SMALL.walks[0], descriptors=sound | {"damaged": rows})
    (opened,) = file.decode(file.encode(Gallery((walk,))), "it").walks
    assert (opened.descriptors, opened.silhouettes) == (sound, walk.silhouettes)
