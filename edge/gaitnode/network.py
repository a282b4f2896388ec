"""Running a network on LiteRT or ONNX Runtime, on the calling thread alone."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from gaitnode.errors import GaitError

if TYPE_CHECKING:  # settings are read before numpy is loaded
    from gaitnode.arrays import Floats

Runtime = Literal["litert", "onnx"]
Network = Callable[["Floats"], "Floats"]  # one float32 input of a fixed shape to one output

# LiteRT takes less memory, but is not built for every system.
DEFAULT_RUNTIME: Runtime = "litert" if find_spec("ai_edge_litert") else "onnx"
SUFFIXES: dict[Runtime, str] = {"litert": ".tflite", "onnx": ".onnx"}
_STDERR_LOCK = threading.Lock()


def load_network(content: bytes, runtime: Runtime) -> Network:
    """Each runtime is imported only if it is used, since either takes more memory than the networks do."""
    try:
        return _on_litert(content) if runtime == "litert" else _on_onnx(content)
    except ModuleNotFoundError as error:
        raise GaitError(f"the runtime {runtime!r} is not installed; install it, or leave `runtime` unset") from error


def _on_litert(content: bytes) -> Network:
    from ai_edge_litert.interpreter import Interpreter

    try:
        with _without_native_messages():
            interpreter = Interpreter(model_content=content, num_threads=1)
            interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        raise GaitError(f"cannot load the TFLite network: {error}") from error
    source, result = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]
    lock = threading.Lock()  # an interpreter holds one set of tensors, and galleries load on another thread

    def run(inputs: "Floats") -> "Floats":
        with lock:
            interpreter.set_tensor(source, inputs)
            interpreter.invoke()
            outputs: Floats = interpreter.get_tensor(result)
        return outputs

    return run


@contextmanager
def _without_native_messages() -> Iterator[None]:
    """LiteRT announces itself on stderr, and has no setting for that."""
    with _STDERR_LOCK, os.fdopen(os.dup(2), "wb") as stderr, Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def _on_onnx(content: bytes) -> Network:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or the import starts reporting to its maker, under a lasting device id
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # no pool, so nothing spins between frames
    options.enable_cpu_mem_arena = False  # it would keep several times what these small networks need
    try:
        session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower base
        raise GaitError(f"cannot load the ONNX network: {error}") from error
    name = session.get_inputs()[0].name

    def run(inputs: "Floats") -> "Floats":
        outputs: Floats = session.run(None, {name: inputs})[0]
        return outputs

    return run
