"""Reading an HTML page as a browser would."""

from html.parser import HTMLParser

MARKUP_NAME = "<blink>Zoë & [bold]李\"'"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = [], set(), ""
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        links = (value for name, value in attributes if name in ("src", "href", "poster"))
        self.addresses |= {link.partition("#")[0] for link in links if not link.startswith(("data:", "#"))}

    def handle_data(self, data):
        self.text += data
