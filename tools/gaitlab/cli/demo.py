"""`gaitlab demo`."""

from gaitnode.cli.output import say


def demo() -> None:
    """Watch a real node name synthetic walkers over MQTT. Needs no camera, download or broker."""
    from gaitlab.cli.fleet_display import show_results
    from gaitlab.demo.show import run_demo

    run_demo(say, show_results)
