from pathlib import Path

import pytest

from gaitnode.config import load_config
from gaitnode.errors import GaitError
from gaitnode.mqtt.broker import Broker
from gaitnode.node.service import masked

SAMPLE = """
id = "hall"
gallery = "site.gallery"
false_name_rate = 0.001

[camera]
source = "rtsp://camera.example/stream"
username = "viewer"
password = "p@ss#/wörd"
ignore = [[0, 0, 0.4, 0.1]]

[broker]
url = "mqtts://broker.example"
username = "hall"
password = "s3cret"
"""


def saved(folder, content):
    (folder / "node.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / "node.toml"


@pytest.mark.parametrize("content", [SAMPLE, "\ufeff" + SAMPLE, SAMPLE.replace("\n", "\r\n")])
def test_reads_the_file_as_editors_save_it(tmp_path, content):
    config = load_config(saved(tmp_path, content))
    assert (config.id, config.gallery, config.false_name_rate) == ("hall", tmp_path / "site.gallery", 0.001)
    assert config.camera.ignore == ((0, 0, 0.4, 0.1),)
    assert str(config.broker.address) == "mqtts://broker.example:8883"
    assert config.secrets == ["p@ss#/wörd", "s3cret"]


def test_no_break_spaces_count_as_spaces_except_in_text(tmp_path):
    config = load_config(saved(tmp_path, SAMPLE.replace("s3cret", 'a\\" b').replace(" ", "\xa0")))
    assert (config.id, config.broker.password) == ("hall", 'a"\xa0b')


def test_flags_override_the_file_and_keep_the_rest(tmp_path):
    config = load_config(saved(tmp_path, SAMPLE), source="a.mp4", broker="other:1", node_id="x", gallery=Path("g"))
    assert (config.id, config.camera.source, config.gallery) == ("x", "a.mp4", Path.cwd() / "g")
    assert (str(config.broker.address), config.broker.login) == ("mqtt://other:1", ("hall", "s3cret"))


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("gallery =", "galery =", "galery"),
        ("ignore =", "ignored =", "ignored"),
        ("0.001", "5", "false_name_rate"),
        ("0.001", "0,001", "line 4"),
        ('"hall"\ng', '"front door"\ng', "front door"),
        ('"site.gallery"', "3", "gallery"),
        ("0.4", "400", "camera.ignore"),
        ("0.4", "0", "ignore"),
        ("mqtts://", "https://u:s3cret@", "url"),
        ("broker.example", "u:s3cret@host:port", "url"),
        ('password = "s3cret"', "password = 1234", "needs quotes.*broker.password"),
        ('"hall"\ng', "101\ng", "needs quotes.*`id`"),
        ('= "s3cret"', r'= "s3cret\q"', "single quotes.*line 15"),
        ("site.gallery", r"C:\Users\site.gallery", "single quotes.*line 3"),
        ("0.001", ".001", "number as in 0.01.*line 4"),
        ("gallery =", "id =", "twice.*line 3"),
        ("url =", "# url =", "missing setting `url`"),
        ('password = "s3cret"', 'prefix = "a/#"', "prefix"),
        ('username = "viewer"', "", "needs a `username`"),
        ('"hall"\ng', "\u201chall\u201d\ng", "straight quotes.*line 2"),
        ("source =", "# source =", "source"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, named):
    with pytest.raises(GaitError, match=named) as caught:
        load_config(saved(tmp_path, SAMPLE.replace(old, new)))
    assert "s3cret" not in str(caught.value)


def test_a_tilde_is_the_home_folder_only_where_it_names_one(tmp_path):
    for written, meant in {"~/a.gallery": Path.home() / "a.gallery", "~old.gallery": tmp_path / "~old.gallery"}.items():
        assert load_config(saved(tmp_path, SAMPLE.replace("site.gallery", written))).gallery == meant


def test_passwords_in_urls_are_secrets_too():
    assert load_config(source="rtsp://me:a@b:c@cam:554/x", broker="mqtt://me:d@broker").secrets == ["a@b:c", "d"]


def test_a_urls_parameters_are_masked_in_a_librarys_text_but_not_their_values_elsewhere():
    secrets = load_config(source="http://cam/video?channel=1&psw=hush").secrets
    assert masked("error 1 in 'http://cam/video?channel=1&psw=hush'", secrets) == "error 1 in 'http://cam/video***'"


def test_an_unreadable_file_says_why(tmp_path):
    with pytest.raises(GaitError, match="No such file"):
        load_config(tmp_path / "absent.toml")
    with pytest.raises(GaitError, match="UTF-8"):
        load_config(saved(tmp_path, SAMPLE.encode("utf-16")))


@pytest.mark.parametrize("written", ["a@b#c/d?", "a%40b%23c%2Fd%3F"])
def test_a_password_in_the_brokers_url_works_raw_or_encoded(written):
    broker = Broker(f"mqtt://me:{written}@[::1]:2000")
    assert (broker.login, str(broker.address)) == (("me", "a@b#c/d?"), "mqtt://[::1]:2000")
