"""Running a network on ONNX Runtime or LiteRT, on the calling thread alone."""

import threading
from collections.abc import Callable
from typing import Literal

from gaitnode.arrays import Floats
from gaitnode.errors import GaitError

Runtime = Literal["onnx", "litert"]
Network = Callable[[Floats], Floats]  # one float32 input of a fixed shape to one output

SUFFIXES: dict[Runtime, str] = {"onnx": ".onnx", "litert": ".tflite"}


def load_network(content: bytes, runtime: Runtime) -> Network:
    return _on_litert(content) if runtime == "litert" else _on_onnx(content)


def _on_onnx(content: bytes) -> Network:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # no pool, so nothing spins between frames
    options.enable_cpu_mem_arena = False  # it would keep several times what these small networks need
    try:
        session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower base
        raise GaitError(f"cannot load the ONNX network: {error}") from error
    name = session.get_inputs()[0].name

    def run(inputs: Floats) -> Floats:
        outputs: Floats = session.run(None, {name: inputs})[0]
        return outputs

    return run


def _on_litert(content: bytes) -> Network:
    try:
        from ai_edge_litert.interpreter import Interpreter
    except ImportError as error:
        raise GaitError("the litert runtime is not installed: install gaitnode with its [litert] extra") from error

    try:
        interpreter = Interpreter(model_content=content, num_threads=1)
        interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        raise GaitError(f"cannot load the TFLite network: {error}") from error
    source, result = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]
    lock = threading.Lock()  # an interpreter holds one set of tensors, and galleries load on another thread

    def run(inputs: Floats) -> Floats:
        with lock:
            interpreter.set_tensor(source, inputs)
            interpreter.invoke()
            outputs: Floats = interpreter.get_tensor(result)
        return outputs

    return run
