"""The gallery that a running node is using."""

from collections.abc import Callable

from gaitnode.cues.models import Models
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher


class ActiveGallery:
    """Any thread may `switch` it, which can be slow. Each camera's worker picks up `matcher` between two frames."""

    def __init__(self, gallery: Gallery, new_matcher: Callable[..., Matcher] = Matcher) -> None:
        """`new_matcher` is `Matcher`, with the node's settings bound."""
        self._new_matcher = new_matcher
        self.matcher = self._loaded(gallery, None)

    def switch(self, gallery: Gallery) -> None:
        """Changes nothing if the gallery cannot be used."""
        self.matcher = self._loaded(gallery, self.matcher.models)

    def _loaded(self, gallery: Gallery, models: Models | None) -> Matcher:
        matcher = self._new_matcher(gallery, loaded=models)
        matcher.models.load_all()  # in the frame loop that would cost frames, and a broken one would end the node
        return matcher
