"""An LSTM and a linear output in ONNX Runtime, on one thread."""

from typing import TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from peer import seconds_per_update

Array: TypeAlias = NDArray[np.float32]
POSITIONS = 1000


class Peer:
    def __init__(self, state_dict: dict[str, Array]) -> None:
        def reordered(name: str) -> Array:
            input_gate, forget, candidate, output = np.split(state_dict[f"rnn.{name}_l0"], 4)
            return np.concatenate([input_gate, output, forget, candidate])[None]

        self.hidden = state_dict["rnn.weight_hh_l0"].shape[1]
        self.width = state_dict["rnn.weight_ih_l0"].shape[1]
        constants = {
            "W": reordered("weight_ih"),
            "R": reordered("weight_hh"),
            "B": np.concatenate([reordered("bias_ih"), reordered("bias_hh")], axis=1),
            "head": state_dict["head.weight"].T,
        }
        shapes = {"x": ["T", 1, self.width], "h": [1, 1, self.hidden], "c": [1, 1, self.hidden]}
        lstm_inputs = ["x", "W", "R", "B", "", "h", "c"]
        graph = helper.make_graph(
            [
                helper.make_node("LSTM", lstm_inputs, ["all", "next_h", "next_c"], hidden_size=self.hidden),
                helper.make_node("MatMul", ["all", "head"], ["y"]),
            ],
            "stream",
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()],
            [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
                for name in ("y", "next_h", "next_c")
            ],
            [numpy_helper.from_array(array, name) for name, array in constants.items()],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def process(self, blocks: list[Array]) -> list[Array]:
        h = c = np.zeros((1, 1, self.hidden), np.float32)
        outputs = []
        for block in blocks:
            y, h, c = self.session.run(None, {"x": block, "h": h, "c": c})
            outputs.append(y)
        return outputs

    def positions_per_second(self, block: int, seconds: float) -> float:
        signal = np.random.default_rng(0).uniform(-1, 1, (POSITIONS, 1, self.width)).astype(np.float32)
        blocks = np.split(signal, POSITIONS // block)

        def one_pass() -> None:
            self.process(blocks)

        return POSITIONS / seconds_per_update(one_pass, seconds)
