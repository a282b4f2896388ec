"""What the product's speed is compared with, and how a process is timed."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import av

from gaitnode.network import Network, load_network

IMPORTS = "import numpy, cv2, av, onnxruntime"
DECODE = """
import av, sys
container = av.open(sys.argv[1])
container.streams.video[0].thread_count = 1
for frame in container.decode(video=0): pass
"""
OPENCV = """
import cv2, sys
cv2.setNumThreads(1)
for path in sys.argv[1:]:
    video = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    model = cv2.createBackgroundSubtractorMOG2()
    while (frame := video.read()[1]) is not None:
        cv2.connectedComponentsWithStats(model.apply(frame))
"""


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, of the whole process
    wall: float
    megabytes: float  # at the peak
    output: str


def measure(command: Sequence[object], seconds: float | None = None) -> Cost:
    """Run a command to its end, or stop it after so many seconds."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak = time.monotonic(), 0.0
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        # The peak in the kernel's final account includes this process's own, from before the child's exec.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
            peak = float(status.split()[0]) * 1024 / 1e6 if status else peak
            if seconds and time.monotonic() - start > seconds:
                os.kill(process.pid, signal.SIGTERM)
                seconds = None
            time.sleep(0.02)
        _, process.returncode, usage = ended
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{command[0]} failed: {errors.read()[-500:]}")
        return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, peak, output.read())


def motion_daemon(clip: Path, work: Path, seconds: float) -> Cost:
    """Detection only: it writes no pictures or movies, and opens no port."""
    stream = av.open(str(clip)).streams.video[0]
    (config := work / "motion.conf").write_text(
        f"netcam_url file://{clip}\nwidth {stream.width}\nheight {stream.height}\nframerate {stream.average_rate}\n"
        f"picture_output off\nmovie_output off\nwebcontrol_port 0\nstream_port 0\ntarget_dir {work}\n"
    )
    return measure(["motion", "-n", "-c", config], seconds)


def repeat_clip(clip: Path, target: Path, times: int) -> None:
    """A long clip from a short one, without encoding it again."""
    with av.open(str(target), "w") as output:
        with av.open(str(clip)) as source:
            stream = output.add_stream_from_template(source.streams.video[0])
        for turn in range(times):
            with av.open(str(clip)) as source:
                shift = turn * (source.streams.video[0].duration or 0)
                for packet in source.demux(video=0):
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        output.mux(packet)


def resnet9(work: Path) -> Network:
    """GaitBase's backbone for 30 frames of 64 x 44, untrained: 1.18 billion multiplications a frame."""
    import torch
    from torch import Tensor, nn

    from gaitlab.training.embedding_net import layer

    class Block(nn.Module):
        def __init__(self, inputs: int, outputs: int, stride: int) -> None:
            super().__init__()
            self.main = nn.Sequential(layer(inputs, outputs, 3, stride), layer(outputs, outputs)[:2])
            self.shortcut = nn.Identity() if inputs == outputs else layer(inputs, outputs, 1, stride)[:2]

        def forward(self, maps: Tensor) -> Tensor:
            return torch.relu(self.main(maps) + self.shortcut(maps))

    network = nn.Sequential(layer(1, 64), Block(64, 64, 1), Block(64, 128, 2), Block(128, 256, 2), Block(256, 512, 1))
    path = work / "resnet9.onnx"
    torch.onnx.export(network.eval(), (torch.zeros(30, 1, 64, 44),), path, external_data=False, verbose=False)
    return load_network(path.read_bytes(), "onnx")
