"""The gallery that the node is using."""

from gaitnode.config import Config
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher


class ActiveGallery:
    """Any thread may `switch` it, which can be slow. The frame loop picks up `matcher` between two frames."""

    def __init__(self, config: Config, gallery: Gallery) -> None:
        self._config = config
        self.switch(gallery)

    def switch(self, gallery: Gallery) -> None:
        self.matcher = Matcher(gallery, false_name_rate=self._config.false_name_rate, runtime=self._config.runtime)
