import re

from gaitlab.cli.demo import demo


def test_the_demo_names_people_refuses_a_stranger_and_forgets(capsys, caplog):
    demo()
    printed = capsys.readouterr().out
    assert re.findall(r"gait/hall/walk +(\w+)", printed) == ["Alice", "Bob", "unknown", "unknown"]
    assert printed.count("hall: confirmed") == 2
    assert not caplog.records
    assert "no evidence of accuracy" in printed
