import logging

from gaitnode.node import service


def logger_with(secrets):
    logger = logging.Logger("node")
    logger.addHandler(service.Journal(secrets))
    return logger


def test_passwords_are_masked_raw_encoded_and_in_tracebacks(capsys):
    logger_with(["p@ss/1"]).error("at %s", "rtsp://me:p%40ss%2F1@camera", exc_info=ValueError("bad p@ss/1"))
    assert capsys.readouterr().err == "at rtsp://me:***@camera\nValueError: bad ***\n"


def test_repeats_collapse_and_are_counted(capsys, monkeypatch):
    logger = logger_with([])
    for _ in range(50):
        logger.warning("camera gone")
        logger.warning("broker gone")
    monkeypatch.setattr(service, "QUIET_SECONDS", 0)
    logger.warning("camera gone")
    assert capsys.readouterr().err.splitlines() == ["camera gone", "broker gone", "camera gone (and 49 times before)"]
