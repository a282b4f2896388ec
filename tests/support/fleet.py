"""A site worked through its command line, as an operator would."""

import json
import random
from dataclasses import replace

import msgspec
from typer.testing import CliRunner

from gaitlab.cli import app
from gaitlab.fleet.connection import Connection
from gaitlab.fleet.learning import add_walks
from gaitlab.fleet.recovery import connect
from gaitlab.fleet.site import Site
from gaitnode.config import load_config
from gaitnode.fleet.store import Store
from gaitnode.gallery import file
from tests.support.nodes import cast_gallery, staged_node
from tests.support.waiting import PATIENCE, eventually


def traces_in(folder):
    return [path for path in folder.rglob("*") if path.is_file() and b"Alice" in path.read_bytes()]


class Fleet:
    def __init__(self, folder, url=None, *options):
        """Without a `url`, the site is there already."""
        self.folder = folder
        if url:
            self.run("init", "--broker", url, *options)

    @property
    def site(self):
        return Site(self.folder / "site")

    def attempt(self, *arguments):
        command = arguments if arguments[0] == "undo" else ("fleet", *arguments)
        return CliRunner().invoke(app, [*map(str, command), "--site", str(self.folder / "site")])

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

    def learnt(self, name, node="hall"):
        """As `learn` would leave the site after two good walks, without the wait. Returns the file that it wrote."""
        walks = [msgspec.structs.replace(w, camera=node, vouched_by="owner") for w in cast_gallery(name).walks]
        with connect(self.site) as connection:
            learnt = add_walks(connection, connection.site.node(node).group, walks)
            assert {result.state for result in learnt.rollout.results(PATIENCE)} == {"confirmed"}
        return learnt.file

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
