"""Filling the templates beside this file. Whatever goes in stays text."""

import base64
from pathlib import Path

import cv2
from jinja2 import Environment, PackageLoader, StrictUndefined

from gaitnode.arrays import Image


def write_page(path: Path, template: str, **content: object) -> None:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # A file's name need not be valid Unicode.
    path.write_text(templates.get_template(template).render(content), "utf-8", "replace")


def data_uri(picture: Image, kind: str = "png") -> str:
    """A grey or BGR picture as the value of a `src` attribute."""
    return f"data:image/{kind};base64,{base64.b64encode(cv2.imencode(f'.{kind}', picture)[1].tobytes()).decode()}"
