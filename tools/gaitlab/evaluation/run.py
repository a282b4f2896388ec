"""Choosing the protocol that fits an input."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gaitlab.datasets.weizmann import read_weizmann
from gaitlab.enrolment.enrol import Reading
from gaitlab.evaluation.advice import advise
from gaitlab.evaluation.site import SiteReport, evaluate_site
from gaitlab.evaluation.standard import evaluate_casia
from gaitlab.evaluation.tables import Table, casia_tables, site_tables, weizmann_tables
from gaitlab.evaluation.weizmann import action_rates
from gaitlab.pages.render import write_page
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from gaitnode.gallery.verdict import FALSE_NAME_RATE

CASIA_LAYOUTS = ("[0-9][0-9][0-9].npz", "[0-9][0-9][0-9]/nm-0[1-6]/[0-9][0-9][0-9]")


@dataclass(frozen=True)
class Evaluation:
    report: object  # the figures, for programs
    tables: Sequence[Table]
    advice: Sequence[str] = ()


def report_on(source: Path, models: Models, reading: Reading, page: Path | None = None) -> Evaluation:
    """`page` is where to write it as HTML too."""
    if page and (page.suffix.lower() not in (".html", ".htm") or page.is_dir() or not page.parent.is_dir()):
        raise GaitError(f"cannot write the page {page}: give a name that ends in .html, in a folder that exists")
    evaluation = _evaluate(source, models, reading)
    if page:
        template = "site.html" if isinstance(evaluation.report, SiteReport) else "tables.html"
        write_page(page, template, source=source, default_rate=FALSE_NAME_RATE, **vars(evaluation))
    return evaluation


def _evaluate(source: Path, models: Models, reading: Reading) -> Evaluation:
    if source.suffix.lower() == ".mat":
        actions = action_rates(read_weizmann(source))
        return Evaluation(actions, weizmann_tables(actions))
    if source.is_file():
        raise GaitError(f"{source} is one file; give a folder of people, CASIA-B's folder or Weizmann's .mat file")
    if any(any(source.glob(layout)) for layout in CASIA_LAYOUTS):
        casia = evaluate_casia(source, models)
        return Evaluation(casia, casia_tables(casia))
    site = evaluate_site(source, models, reading)
    return Evaluation(site, site_tables(site), advise(site))
