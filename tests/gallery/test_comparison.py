import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitnode.cues.conditions import CONDITIONS
from gaitnode.gallery.comparison import Comparer, EnrolledWalk


class Line:
    """A cue whose descriptor is one number."""

    def fit(self, templates):
        return lambda probe: templates.nearest()(abs(templates.rows[:, 0] - probe[0, 0]))


def seen(gait, conditions=0.0, oddness=0.5, hidden=0.0):
    return {"line": np.array([[gait]]), CONDITIONS: np.array([[*np.broadcast_to(conditions, 16), oddness, hidden, 0]])}


def comparer(*walks):
    """Each walk is (person, camera, signature)."""
    return Comparer({"line": Line()}, np.eye(16) / 4, [EnrolledWalk(*walk) for walk in walks])


def compare(probe, *walks):
    return comparer(*walks).compare(probe, 2.0)


def lead_over(peer_conditions=0.0, cameras=(None, None)):
    peers = [(person, cameras[1], seen(1.2, peer_conditions)) for person in (1, 2, 3)]
    return compare(seen(0.2), (0, cameras[0], seen(0)), *peers)["line lead"][0]


def test_only_people_seen_under_like_conditions_are_peers():
    assert lead_over() > 0.9
    assert lead_over(peer_conditions=4) < 0.01


def test_people_of_another_camera_are_no_peers_however_alike_it_looks():
    assert lead_over(cameras=("hall", "drive")) == 0
    assert lead_over(cameras=("hall", "hall")) == lead_over(cameras=("hall", None)) == lead_over()


def test_a_hidden_head_is_no_change_of_conditions():
    """A change counts for a resemblance, and the embedding does not see this one."""
    headless = seen(0, conditions=[0] * 4 + [5] * 12, hidden=0.25)
    enrolled = (0, None, seen(0, conditions=5))
    assert compare(headless, enrolled)["change"] == compare(seen(0, conditions=5), enrolled)["change"]


def test_an_oddity_is_shared_only_if_both_walks_have_it():
    enrolled = (0, None, seen(0, conditions=3, oddness=3))
    shared, alone = (compare(seen(0, place, oddness=place), enrolled)["shared oddness"][0] for place in (3, 0))
    assert shared > 2
    assert alone == 0


def test_a_person_with_many_templates_is_one_peer():
    many = [(1, camera, seen(1.2)) for camera in "abc"]
    once, thrice = (comparer((0, None, seen(0)), *peers).peers[0] for peers in (many[:1], many))
    assert thrice == pytest.approx(once)


@given(st.lists(st.floats(0, 2), min_size=4, max_size=4), st.floats(0, 2))
def test_a_walk_under_new_conditions_leaves_a_persons_other_template_as_it_was(gaits, added):
    probe, *enrolled = map(seen, gaits)
    walks = [(person, None, signature) for person, signature in enumerate(enrolled)]
    before, after = compare(probe, *walks), compare(probe, *walks, (0, None, seen(added, conditions=3)))
    for name, values in after.items():
        assert values[0] == pytest.approx(before[name][0], abs=1e-5)


@given(st.lists(st.tuples(st.floats(0, 2), st.floats(0, 3)), min_size=1, max_size=8), st.floats(0, 2))
def test_the_order_of_people_does_not_matter(people, gait):
    forward, backward = (
        compare(seen(gait), *((number, None, seen(*own)) for number, own in enumerate(order)))
        for order in (people, people[::-1])
    )
    for name, values in forward.items():
        assert values == pytest.approx(backward[name][::-1], abs=1e-4)
