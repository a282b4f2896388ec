"""Tests that need data or a server skip without it on a user's machine, and fail in CI."""

import os
import shutil

import pytest


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    """The path of an installed program."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or missing(f"the program {name}")
