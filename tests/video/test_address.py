from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitnode.errors import GaitError
from gaitnode.video.address import is_url, with_login, without_password

passwords = st.text() | st.text("@:/#?%&= \n")


@given(st.text(), passwords)
def test_a_login_is_encoded_exactly_once(username, password):
    url = urlsplit(with_login("http://cam:554/live?channel=1", username, password))
    assert (unquote(url.username), unquote(url.password)) == (username, password)
    assert (url.hostname, url.port, url.path, url.query) == ("cam", 554, "/live", "channel=1")


def test_what_the_url_holds_is_kept_unless_a_setting_replaces_it():
    assert with_login("rtsp://me:a%23b@cam/x", None, None) == "rtsp://me:a%23b@cam/x"
    assert with_login("rtsp://me:old@cam/x", None, "a#b") == "rtsp://me:a%23b@cam/x"


@pytest.mark.parametrize("url", ["rtsp://cam", "rtsp://me:a@[b:c@[::1]:554/x?to=d:e@f", "http://cam?pwd=a@b:c"])
def test_a_url_that_ffmpeg_reads_as_it_was_meant_is_passed_on(url):
    assert with_login(url, None, None) == url


def test_a_login_goes_before_the_host_whatever_the_parameters_hold():
    assert with_login("http://cam?mail=a@b", "me", "c:d") == "http://me:c%3Ad@cam?mail=a@b"


@pytest.mark.parametrize("symbol", "/?#")
def test_a_password_that_would_be_taken_for_the_port_is_refused_and_not_shown(symbol):
    with pytest.raises(GaitError, match=r"^cannot read rtsp://me(@cam/x)?: .*%2F"):
        with_login(f"rtsp://me:hush{symbol}hush@cam/x", None, None)


@pytest.mark.parametrize("login", [("rtsp://cam/x", "me", "@" * 42), (f"rtsp://me:{'%40' * 42}@cam/x", None, None)])
def test_a_login_that_rtsp_would_cut_short_is_refused(login):
    with pytest.raises(GaitError, match="too long"):
        with_login(*login)


@given(passwords)
def test_even_an_unencoded_password_is_left_out(password):
    assert without_password(f"rtsp://me:{password}@cam:554/live") in ("rtsp://me@cam:554/live", "rtsp://me")


@given(st.sampled_from(["?p=", "?size=2&pin=", "?", "#", "/user=", ";psw="]), passwords)
def test_nothing_of_any_parameter_is_shown(lead, value):
    assert f"http://cam:80/video{lead}".startswith(without_password(f"http://cam:80/video{lead}{value}"))


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://cam:554/live", "rtsp://cam:554/live"),
        ("rtsp://me:a=b@cam:554/live", "rtsp://me@cam:554/live"),
        ("http://cam/video?user=me&psw=hush&size=2", "http://cam/video"),
        ("rtsp://cam/user=me_password=hush_channel=1.sdp", "rtsp://cam/user"),
        ("http://cam:80/video?password=hu@sh", "http://cam"),
    ],
)
def test_the_rest_is_kept(url, shown):
    assert without_password(url) == shown


def test_a_file_that_looks_like_a_login_is_still_a_file(tmp_path):
    path = tmp_path / "12:30@door.mp4"
    path.touch()
    assert not is_url(str(path))
