"""`gaitlab demo`."""


def demo() -> None:
    """Watch a real node name synthetic walkers over MQTT. Needs no camera, download or broker."""
    from gaitlab.demo.show import run_demo

    run_demo()
