import os
import re
import stat
import subprocess
import sys
import tomllib

import pytest

from gaitnode.config import CameraSettings, Config, load_config
from gaitnode.mqtt.broker import Broker
from tests.support.needs import missing, program
from tests.support.site import film


@pytest.fixture
def firmware(pytestconfig):
    return pytestconfig.rootpath / "firmware_config"


def run(*command, **environment):
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)


def test_the_sample_config_works_as_it_is(firmware):
    assert load_config(firmware / "node.toml") == Config(camera=CameraSettings("picamera"))


def test_the_sample_config_shows_every_setting_and_each_can_be_enabled(firmware, tmp_path):
    text = re.sub(r"(?m)^#(?=\S)", "", (firmware / "node.toml").read_text())
    (tmp_path / "node.toml").write_text(text)
    assert load_config(tmp_path / "node.toml").camera.password == "any#char@cters\\"
    shown = tomllib.loads(text)
    assert {*shown, "fleet"} == set(Config.__struct_fields__)
    assert set(shown["camera"]) == set(CameraSettings.__struct_fields__)
    assert set(shown["broker"]) == set(Broker.__struct_fields__)


def test_systemd_accepts_the_unit_and_rates_it_as_hardened(firmware, tmp_path):
    unit = tmp_path / "gaitnode.service"
    unit.write_text((firmware / unit.name).read_text().replace("/opt/gaitnode/bin/gaitnode", f'"{sys.executable}"'))
    verified = run(program("systemd-analyze"), "verify", "--recursive-errors=no", unit)
    assert (verified.returncode, verified.stderr) == (0, "")
    rated = run(program("systemd-analyze"), "security", "--offline=true", "--threshold=25", unit)
    assert rated.returncode == 0, rated.stdout


def test_the_installer_refuses_a_32_bit_system_before_changing_anything(firmware, tmp_path):
    (tmp_path / "getconf").write_text("#!/bin/sh\necho 32\n")
    (tmp_path / "getconf").chmod(0o755)
    root = tmp_path / "root"
    done = run(program("bash"), firmware / "install.sh", DESTDIR=str(root), PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert done.returncode == 1
    assert "32-bit" in done.stderr
    assert not root.exists()


def test_installing_twice_gives_a_light_working_node_and_keeps_its_config(firmware, site_gallery, tmp_path):
    program("systemd-sysusers")
    if os.geteuid():
        missing("root, to set the owners of files in a scratch folder")
    root = tmp_path / "root"
    config, programs = root / "etc/gaitnode/node.toml", root / "opt/gaitnode/bin"

    def install():
        done = run(firmware / "install.sh", DESTDIR=str(root), CC="false", CXX="false")
        assert done.returncode == 0, done.stderr

    install()
    config.write_text("edited")
    install()

    assert config.read_text() == "edited"
    ((_, _, _, group, *_),) = [line.split(":") for line in (root / "etc/passwd").read_text().splitlines()]
    assert (stat.S_IMODE(config.stat().st_mode), config.stat().st_gid) == (0o640, int(group))
    assert re.search(r"(?m)^video:.*:gaitnode$", (root / "etc/group").read_text())
    assert (root / "etc/systemd/system/multi-user.target.wants/gaitnode.service").is_symlink()
    assert not re.search("torch|scipy|matplotlib", run(programs / "pip", "freeze").stdout)
    clip = film(tmp_path / "walk.mp4", "Bob")
    assert ": Bob (" in run(programs / "gaitnode", "identify", "--gallery", site_gallery, clip).stdout
