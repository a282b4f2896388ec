from datetime import UTC, datetime, timedelta

import msgspec

from gaitlab.database import DAY
from gaitlab.fleet import galleries
from gaitlab.hub.looks import FROM_REVIEW, thinned
from gaitnode.gallery.gallery import Gallery
from tests.support.household import NOBODY, drawn_walk


def test_a_new_camera_is_learnt_unasked_and_pushed_at_most_hourly(home):
    home.enrol("Alice", "Bob").take_push()
    home.see("Alice", "Dave", camera="drive")
    assert [(w.camera, w.vouched_by) for w in home.hub.gallery().walks_of("Alice")][2:] == [("drive", "hub")]
    assert home.hub.gallery().people == ["Alice", "Bob"]
    assert home.take_push()
    home.see("Bob", camera="drive")
    assert not home.take_push()
    home.now += 3600
    home.hub.upkeep()
    assert home.take_push()


def test_a_name_that_rests_only_on_a_guess_is_asked_about_and_teaches_nothing(home):
    home.enrol("Alice", "Bob")
    mistake = msgspec.structs.replace(drawn_walk("Dave", 0), person="Alice", vouched_by="hub", camera="drive")
    with home.hub.site.locked():
        galleries.store(home.hub.site, "default", (gallery := home.hub.site.gallery("default")).adding([mistake]))
    home.now += DAY
    walks = home.see("Dave", "Dave", camera="drive")
    assert {home.history()[walk] for walk in walks} == {"Alice"}
    assert len(home.hub.gallery().walks) == len(gallery.walks) + 1
    home.hub.dismiss(home.group_of(walks[0]))
    assert home.hub.gallery().walks == gallery.walks


def test_a_camera_teaches_only_its_own_group(home):
    home.enrol("Alice")
    home.hub.name(home.group_of(home.see("Alice", camera="ward", group="staff")[0]), "Nurse")
    assert (home.hub.gallery().people, home.hub.gallery("staff").people) == (["Alice"], ["Nurse"])


def test_a_persons_walks_stay_few_and_varied_and_a_guess_displaces_no_answer():
    def walk(name, seed, day, voucher, source=FROM_REVIEW):
        when = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day)
        return msgspec.structs.replace(
            drawn_walk(name, seed), person="Alice", camera="hall", time=when, vouched_by=voucher, source=source
        )

    filmed, answered = walk("Erin", 1, 0, "clip", "a.mp4"), walk("Carol", 1, 0, "owner")
    stale, other_look = walk("Dave", 1, 1, "hub"), walk("Bob", 1, 40, "hub")
    usual = [walk("Alice", seed, 41 + seed, "hub") for seed in range(12)]
    gallery = thinned(Gallery((filmed, answered, stale, other_look, *usual)), "Alice", NOBODY.models)
    left = {walk.id for walk in gallery.walks}
    assert len(left) == 13
    assert {filmed.id, answered.id, other_look.id, usual[-1].id} <= left
    assert stale.id not in left
