"""A hub with a clock of its own, and drawn people who walk past its camera."""

from datetime import UTC, datetime
from functools import cache

import msgspec

from gaitlab.fleet.site import Site
from gaitlab.hub.history import entries
from gaitlab.hub.hub import Hub
from gaitlab.synthetic.walkers import CAST, render
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.matcher import Matcher, cached_signature, described
from gaitnode.recognizer import Recognizer
from tests.support.events import walk_event

NOBODY = Matcher(Gallery())


@cache
def drawn_walk(name, seed):
    frames = render([CAST[name]], seed=seed, masks=True, size=(200, 150), fps=15)
    (walk,) = [ended.walk for ended in Recognizer(NOBODY, masks=True).ended_tracks(frames) if ended.event]
    return described(Enrolment.of(name, "drawn", "masks", walk), NOBODY.models.cues)


class Home:
    def __init__(self, folder):
        self.folder, self.now, self.passes = folder, datetime.now(UTC).timestamp(), {}
        self.restart()

    def restart(self):
        self.hub = Hub(Site.open(self.folder), lambda: self.now)

    def named(self, name, seed=0, camera="hall"):
        """What a node with the site's gallery calls them."""
        walk, matcher = drawn_walk(name, seed), Matcher(self.hub.gallery(), loaded=NOBODY.models)
        match = matcher.match(cached_signature(walk, matcher.models.cues), walk.route.seconds, camera=camera)
        return match.candidates[0].identity if match.accepted else None

    def see(self, *names, camera="hall", group="default"):
        """Each walks by once, and never the same way twice. Returns the events' ids."""
        ids = []
        for name in names:
            self.now += 60
            self.passes[name] = seed = self.passes.get(name, 0) + 1
            event = walk_event(self.named(name, seed, camera) if group == "default" else None)
            event = msgspec.structs.replace(event, time=datetime.fromtimestamp(self.now, UTC))
            self.hub.record(event, drawn_walk(name, seed), camera=camera, group=group)
            ids.append(event.id)
        self.hub.upkeep()
        return ids

    def group_of(self, walk):
        (question,) = [question for question in self.hub.questions(everything=True) if walk in question.walks]
        return question.id

    def enrol(self, *names):
        for name in names:
            self.hub.name(self.group_of(self.see(name, name)[0]), name)
        return self

    def history(self):
        return {entry.id: entry.identity for entry in entries(self.hub.database)}

    def take_push(self):
        """Whether a running hub would push now; afterwards it would not."""
        with (site := self.hub.site).locked() as records:
            due = records.pushed["default"].unsent
            site.note_pushed("default", unsent=False)
            site.save()
        return due
