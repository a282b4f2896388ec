"""The gallery that the node is using."""

from gaitnode.config import Config
from gaitnode.cues.models import Models
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher


class ActiveGallery:
    """Any thread may `switch` it, which can be slow. The frame loop picks up `matcher` between two frames."""

    def __init__(self, config: Config, gallery: Gallery) -> None:
        self._config = config
        self.matcher = self._matcher_for(gallery, None)

    def switch(self, gallery: Gallery) -> None:
        """Changes nothing if the gallery cannot be used."""
        self.matcher = self._matcher_for(gallery, self.matcher.models)

    def _matcher_for(self, gallery: Gallery, loaded: Models | None) -> Matcher:
        config = self._config
        matcher = Matcher(gallery, false_name_rate=config.false_name_rate, runtime=config.runtime, loaded=loaded)
        matcher.models.load_all()  # in the frame loop that would cost frames, and a broken one would end the node
        return matcher
