"""`gaitlab hub`."""

from gaitlab.cli.fleet import SiteDir
from gaitnode.cli.output import say


def hub(folder: SiteDir) -> None:
    """Record the nodes' walks, learn from them and publish who is home, until stopped."""
    import signal
    import threading

    from gaitlab.cli.fleet_display import show_terms
    from gaitlab.fleet.site import Site
    from gaitlab.hub.daemon import Daemon
    from gaitnode.node.service import notify, start_journal

    is_new, records = not Site.exists(folder), Site.open(folder).records
    start_journal(filter(None, records.broker.login[1:] if records.broker else ()))
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with Daemon(folder):
        say(f"The hub is running for {'a new' if is_new else 'the'} site in {folder}; Ctrl-C stops it.")
        show_terms(records.terms)
        if not records.terms.agreed:
            say("`gaitlab fleet silhouettes on` changes that.")
        notify("READY=1")
        while not stop.wait(1):  # on Windows a signal does not end a wait
            pass
