import hashlib
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nacl.signing import SigningKey

from gaitlab.fleet.membership import MOST_NODES
from gaitnode.fleet.messages import Manifest, Request
from gaitnode.fleet.release import CHUNK, Download, Release, chunks_in
from gaitnode.fleet.signing import Rejected, sealed, signed, verified
from gaitnode.mqtt.link import LARGEST_PAYLOAD

KEY, OTHER = SigningKey(bytes(32)), SigningKey(bytes([1] * 32))


@given(st.text(), st.integers(min_value=0), st.integers(1, 127))
def test_a_signed_message_is_json_that_cannot_be_changed_moved_or_forged(text, place, flip):
    request = Request(text, "c")
    payload = signed(KEY, "a/b", request)
    assert json.loads(payload)["transaction"] == text
    assert verified(KEY.verify_key, "a/b", payload, Request) == request
    changed = bytearray(payload)
    changed[place % (len(payload) - 5)] ^= flip  # base64's last digit has bits to spare
    for key, topic, attempt in [
        (KEY, "a/c", payload),
        (OTHER, "a/b", payload),
        (KEY, "a/b", bytes(changed)),
        (KEY, "a/b", payload[: place % len(payload)]),
    ]:
        with pytest.raises(Rejected):
            verified(key.verify_key, topic, attempt, Request)


def release_of(content):
    manifest = Manifest(1, 0, "g", len(content), hashlib.sha256(content).digest(), 0, {})
    return Release(b"", manifest, bytes(32), content)


@given(st.integers(0, 3), st.integers(-1, 1), st.permutations(range(4)))
def test_chunks_in_any_order_give_the_content_and_misplaced_ones_are_refused(whole, extra, order):
    release = release_of(random.Random(0).randbytes(max(whole * CHUNK + extra, 0)))
    download = Download(b"", release.manifest, release.key)
    for index in (index for index in order if index < chunks_in(len(release.content))):
        assert index in download.missing(9)
        assert not download.take(index, release.chunk(index + 1))
        assert not download.take(index, b"")
        assert download.take(index, release.chunk(index))
    assert not download.missing(9)
    assert download.release() == release


def test_a_node_that_knows_the_key_still_cannot_change_the_content():
    release = release_of(b"genuine")
    download = Download(b"", release.manifest, release.key)
    assert download.take(0, release_of(b"altered").chunk(0))
    with pytest.raises(Rejected):
        download.release()


def test_the_largest_manifest_fits_one_message():
    keys = dict.fromkeys((f"{number:064}" for number in range(MOST_NODES)), sealed(KEY.verify_key, bytes(32)))
    assert len(signed(KEY, "topic", Manifest(2**40, 2**40, "3fa81c20", 2**27, bytes(32), 2048, keys))) < LARGEST_PAYLOAD
