"""Cameras on loopback: MJPEG over HTTP, RTSP through mediamtx, and a stand-in for rpicam-vid."""

import base64
import contextlib
import hashlib
import itertools
import json
import re
import socket
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import numpy as np

from tests.support.needs import program
from tests.support.waiting import eventually, free_port


def changing_pictures(size=(64, 48)):
    """Endless pictures, each unlike the one before."""
    return (np.full(size[::-1], 20 + index * 5 % 200, np.uint8) for index in itertools.count())


def paced(fps, stop):
    """Count frames in real time until `stop` is set."""
    start = time.monotonic()
    return itertools.takewhile(lambda index: not stop.wait(start + index / fps - time.monotonic()), itertools.count())


class HttpCamera:
    """Serves `pictures` as MJPEG while its `with` block lasts, and can be entered again on the same port.

    Assign to `pictures` at any time to change the scene. Once they run out, it stays connected and says nothing.
    """

    def __init__(self, pictures=None, fps=25, login=None, digest=False, tls=None):
        """The `digest` is SHA-256. `tls` is a certificate and its key."""
        self.pictures = changing_pictures() if pictures is None else iter(pictures)
        self.connections = 0
        self._fps, self._login, self._port = fps, login, free_port()
        self._taking = threading.Lock()
        self._digest, self._tls = digest, tls
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._port}/video"

    def __enter__(self):
        self._stop = threading.Event()
        handler = type("Handler", (BaseHTTPRequestHandler,), {"do_GET": lambda request: self._serve(request)})
        handler.log_message = lambda *_: None
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), handler)
        if self._tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self._tls)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self._server.daemon_threads = False  # so that closing waits for them
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def _admits(self, authorization):
        if not self._digest:
            return authorization == "Basic " + _base64(":".join(self._login).encode())
        said = dict(re.findall(r'(\w+)="([^"]*)"', authorization))
        secret, request = _sha256(self._login[0], "camera", self._login[1]), _sha256("GET", said.get("uri", ""))
        return said.get("response") == _sha256(secret, "once", request)

    def _serve(self, request):
        if self._login and not self._admits(request.headers["Authorization"] or ""):
            challenge = 'Digest nonce="once", algorithm=SHA-256,' if self._digest else "Basic"
            request.send_response(401)
            request.send_header("WWW-Authenticate", f'{challenge} realm="camera"')
            request.end_headers()
            return
        if request.path.startswith("/to/"):
            request.send_response(302)
            request.send_header("Location", request.path.removeprefix("/to/"))
            request.end_headers()
            return
        if request.path.partition("?")[0] != "/video":
            request.send_error(404)
            return
        self.connections += 1
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            for _ in paced(self._fps, self._stop):
                with self._taking:
                    picture = next(self.pictures, None)
                if picture is not None:
                    jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
                    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
                    request.wfile.write(part % (len(jpeg), jpeg))


class RtspCamera:
    """Publishes `pictures` as H.264 through a mediamtx of its own. It behaves like `HttpCamera`."""

    def __init__(self, folder, pictures=None, fps=25, login=None, digest=False, tls=None):
        self.pictures = changing_pictures() if pictures is None else iter(pictures)
        self._fps, self._port, self._config = fps, free_port(), folder / "mediamtx.yml"
        self.url = self._plain_url = f"rtsp://127.0.0.1:{self._port}/video"
        reader = {"user": "any"}
        if digest:
            reader = {"user": login[0], "pass": login[1]}
        elif login:  # hashed, because mediamtx allows few characters in a plain password
            reader = {"user": login[0], "pass": "sha256:" + _base64(hashlib.sha256(login[1].encode()).digest())}
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": ["tcp"],
            "rtspAuthMethods": ["digest" if digest else "basic"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {**reader, "permissions": [{"action": "read"}]},
            ],
            "paths": {"video": {}},
        }
        if tls:
            address = f"127.0.0.1:{free_port()}"
            self.url = f"rtsps://{address}/video"
            settings |= {"rtspEncryption": "optional", "rtspsAddress": address}
            settings |= {"rtspServerCert": str(tls[0]), "rtspServerKey": str(tls[1])}
        self._config.write_text(json.dumps(settings))

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            server = cleanup.enter_context(
                subprocess.Popen([program("mediamtx"), self._config], cwd=self._config.parent)
            )
            cleanup.callback(server.kill)
            eventually(self._listening)
            stop = threading.Event()
            publisher = threading.Thread(target=self._publish, args=(stop,))
            publisher.start()
            cleanup.callback(publisher.join)
            cleanup.callback(stop.set)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def _publish(self, stop):
        with av.open(self._plain_url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as container:
            options = {"preset": "ultrafast", "tune": "zerolatency", "g": "5", "threads": "1"}
            stream = container.add_stream("libx264", self._fps, options)
            for index in paced(self._fps, stop):
                if (picture := next(self.pictures, None)) is not None:
                    if not stream.codec_context.is_open:
                        stream.codec_context.height, stream.codec_context.width = picture.shape
                    frame = av.VideoFrame.from_ndarray(picture, "gray")
                    frame.pts = index
                    container.mux(stream.encode(frame))


_RPICAM_VID = """#!{python} -S
import os, sys, time
option = dict(zip(sys.argv, sys.argv[1:]))
assert (option["--codec"], option["--output"], option["--timeout"]) == ("yuv420", "-", "0")
assert option["--mode"] == "1344:1008"
pixels = int(option["--width"]) * int(option["--height"])
print(os.getpid(), file=open(sys.argv[0] + ".pids", "a"), flush=True)
for index in range({frames}):
    print("INFO " * 1000, file=sys.stderr)
    sys.stdout.buffer.write(bytes([index % 256]) * pixels + bytes([128]) * (pixels // 2))
    sys.stdout.flush()
    time.sleep(1 / float(option["--framerate"]))
{then}
"""


def install_rpicam_vid(folder, frames=10_000, then="time.sleep(60)"):
    """Write a program whose nth frame is all grey level n. Returns a function that lists its process ids so far."""
    path, pids = folder / "rpicam-vid", folder / "rpicam-vid.pids"
    path.write_text(_RPICAM_VID.format(python=sys.executable, frames=frames, then=then))
    path.chmod(0o755)
    pids.touch()
    return lambda: [int(line) for line in pids.read_text().split()]


def _sha256(*parts):
    return hashlib.sha256(":".join(parts).encode()).hexdigest()


def _base64(data):
    return base64.b64encode(data).decode()
