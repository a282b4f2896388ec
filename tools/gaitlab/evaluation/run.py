"""Choosing the protocol that fits an input, and reporting on it."""

from pathlib import Path

import msgspec
import typer

from gaitlab.datasets.weizmann import read_weizmann
from gaitlab.enrolment.enrol import Reading
from gaitlab.evaluation.advice import advise
from gaitlab.evaluation.site import evaluate_site
from gaitlab.evaluation.standard import evaluate_casia
from gaitlab.evaluation.tables import casia_tables, print_tables, site_tables, weizmann_tables
from gaitlab.evaluation.weizmann import action_rates
from gaitlab.pages.render import write_page
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from gaitnode.gallery.fusion import FALSE_NAME_RATE

CASIA_LAYOUTS = ("[0-9][0-9][0-9].npz", "[0-9][0-9][0-9]/nm-0[1-6]/[0-9][0-9][0-9]")


def report_on(source: Path, models: Models, reading: Reading, page: Path | None, *, json: bool) -> None:
    if page and (page.suffix.lower() not in (".html", ".htm") or page.is_dir() or not page.parent.is_dir()):
        raise GaitError(f"cannot write the page {page}: give a name that ends in .html, in a folder that exists")
    report: object
    template, advice = "tables.html", []
    if source.suffix.lower() == ".mat":
        report = actions = action_rates(read_weizmann(source))
        tables = weizmann_tables(actions)
    elif source.is_file():
        raise GaitError(f"{source} is one file; give a folder of people, CASIA-B's folder or Weizmann's .mat file")
    elif any(any(source.glob(layout)) for layout in CASIA_LAYOUTS):
        report = casia = evaluate_casia(source, models)
        tables = casia_tables(casia)
    else:
        report = site = evaluate_site(source, models, reading)
        template, tables, advice = "site.html", site_tables(site), advise(site)

    if json:
        typer.echo(msgspec.json.encode(msgspec.to_builtins(report) | ({"advice": advice} if advice else {})))
    else:
        print_tables(tables, advice)
    if page:
        write_page(
            page, template, source=source, report=report, tables=tables, advice=advice, default_rate=FALSE_NAME_RATE
        )
        typer.echo(f"Open {page}", err=True)
