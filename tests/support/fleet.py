"""A site worked through its command line, as an operator would."""

import json
import random
from dataclasses import replace

from typer.testing import CliRunner

from gaitlab.cli.fleet import app
from gaitlab.fleet.connection import Connection
from gaitlab.fleet.site import Site
from gaitnode.config import load_config
from gaitnode.fleet.store import Store
from gaitnode.gallery import file
from tests.support.nodes import cast_gallery, staged_node
from tests.support.waiting import PATIENCE, eventually


class Fleet:
    def __init__(self, folder, url, *options):
        self.folder = folder
        self.run("init", "--broker", url, *options)

    @property
    def site(self):
        return Site(self.folder / "site")

    def attempt(self, *arguments):
        return CliRunner().invoke(app, [*map(str, arguments), "--site", str(self.folder / "site")])

    def run(self, *arguments):
        result = self.attempt(*arguments)
        if result.exception:
            raise result.exception
        return result.stdout

    def add(self, node, *options):
        self.run("add-node", node, "-o", self.folder / f"{node}.toml", *options)
        return self.config(node)

    def config(self, node):
        return load_config(self.folder / f"{node}.toml", state_dir=self.folder / node)

    def node(self, node):
        """Running, and added first if it is new."""
        return staged_node(self.config(node) if (self.folder / f"{node}.toml").exists() else self.add(node))

    def gallery(self, *people, padding=200_000):
        """The padding makes it several chunks long."""
        path = self.folder / f"{'-'.join(people)}-{padding}.gallery"
        file.save(replace(cast_gallery(*people), models={"padding": random.Random(padding).randbytes(padding)}), path)
        return path

    def push_unconfirmed(self, gallery):
        assert "no answer" in self.attempt("push", gallery, "--timeout", 1).stdout

    def status(self):
        return {row["node"]: row for row in json.loads(self.run("status", "--json"))}

    def stored(self, node):
        return Store.of(self.config(node)).restore()

    def settles_on(self, node, gallery):
        """The node confirms the last push, holds this gallery whole, and answers a request."""
        eventually(lambda: self.status()[node]["gallery"] == "current")
        assert self.stored(node).id == file.load(gallery).id
        with Connection(self.site) as connection:
            assert connection.ask(node, "stop", patience=PATIENCE).status == "ok"
