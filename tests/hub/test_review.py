import pytest

from gaitlab.database import DAY
from gaitnode.errors import GaitError


def waiting(home):
    return sorted(question.walks for question in home.hub.questions())


def test_walks_are_grouped_by_walker_and_one_answer_names_a_group(home):
    alice, bob, again, bob_again = home.see("Alice", "Bob", "Alice", "Bob")
    assert waiting(home) == sorted([[alice, again], [bob, bob_again]])
    assert home.hub.name(home.group_of(alice), "Alice").change.lines() == ["added Alice: 2 walks from review"]
    assert home.take_push()
    assert waiting(home) == [[bob, bob_again]]
    assert home.history() == {alice: "Alice", again: "Alice", bob: None, bob_again: None}
    assert (home.named("Alice"), home.named("Bob")) == ("Alice", None)


def test_a_dismissed_visitor_is_not_asked_about_until_a_week_after_their_last_visit(home):
    home.enrol("Alice")
    home.hub.dismiss(home.group_of(home.see("Dave", "Dave")[0]))
    for _ in range(2):
        home.now += 5 * DAY
        (visit,) = home.see("Dave")
        assert not waiting(home)
        assert home.hub.is_stranger(visit)
        assert home.hub.gallery().visitors
    home.now += 8 * DAY
    home.take_push()
    home.hub.upkeep()
    assert not home.hub.gallery().visitors
    assert home.take_push()
    assert not home.hub.questions(everything=True)


@pytest.mark.parametrize("truth", ["Dave", None])
def test_a_wrong_answer_is_corrected_with_all_that_followed_from_it(home, truth):
    home.enrol("Alice", "Bob")
    group = home.group_of(home.see("Dave", "Dave", camera="drive")[0])
    home.hub.name(group, "Alice")
    home.now += DAY
    (later,) = home.see("Dave", camera="drive")
    assert home.history()[later] == "Alice"
    home.hub.name(group, truth) if truth else home.hub.dismiss(group)
    assert (home.named("Dave"), home.named("Alice")) == (truth, "Alice")
    assert home.history()[later] == truth
    assert len(home.hub.gallery().walks_of("Alice")) == 2
    assert not waiting(home)


def test_a_slip_is_asked_about_again_and_the_second_answer_mends_it(home):
    home.enrol("Alice", "Bob")
    home.hub.name(home.group_of(home.see("Dave", "Dave", camera="drive")[0]), "Bob")
    home.now += 10 * DAY
    (later,) = home.see("Dave", camera="drive")
    assert home.history()[later] == "Bob"
    assert waiting(home) == [[later]]
    home.hub.dismiss(home.group_of(later))
    assert {walk.camera for walk in home.hub.gallery().walks_of("Bob")} == {"hall"}


def test_undo_takes_back_an_answer_and_what_was_learnt_from_it(home):
    before = home.enrol("Alice").hub.gallery()
    first, second = home.see("Bob", "Bob")
    home.hub.name(home.group_of(first), "Bob")
    home.now += DAY
    (later,) = home.see("Bob")
    assert len(home.hub.gallery().walks_of("Bob")) == 3
    home.take_push()
    assert home.hub.undo().change.gone == ["Bob"]
    assert home.take_push()
    assert home.hub.gallery().walks == before.walks
    assert waiting(home) == [[first, second, later]]
    assert home.history()[first] is None
    home.hub.undo()
    with pytest.raises(GaitError, match="no answer to take back"):
        home.hub.undo()


def test_a_skipped_group_waits_until_its_walker_comes_again(home):
    walks = home.see("Carol", "Carol")
    home.hub.skip(home.group_of(walks[0]))
    assert not waiting(home)
    walks += home.see("Carol")
    assert waiting(home) == [walks]


def test_a_walk_that_was_taken_out_stays_out(home):
    first, *rest = home.see("Carol", "Carol", "Carol")
    group = home.group_of(first)
    home.hub.take_out(first[:12])
    rest += home.see("Carol")
    assert waiting(home) == sorted([[first], rest])
    home.hub.name(group, "Carol")
    assert waiting(home) == [[first]]


def test_a_walk_can_be_corrected_after_its_silhouettes_have_gone(home):
    (walk,) = home.enrol("Alice").see("Alice")
    home.now += 8 * DAY
    home.hub.upkeep()
    assert not home.hub.silhouettes(walk)
    home.hub.name(walk, "Bob")
    assert home.history()[walk] == "Bob"
    assert home.hub.gallery().people == ["Alice"]
    home.hub.undo()
    assert home.history()[walk] == "Alice"


@pytest.mark.parametrize("target", ["", "99", "1.0", "9" * 30, "\udcff", "%"])
def test_an_answer_about_nothing_is_refused(home, target):
    home.see("Alice")
    with pytest.raises(GaitError, match="there is no group or walk"):
        home.hub.name(target, "Alice")
