"""Writes well-known convolutional networks, with random weights, as conformance cases.

Usage: python networks.py FOLDER

Each is built twice, layer by layer: as a frozen GraphDef, and in FOLDER/onnx as ONNX Runtime likes
it, with its channels first. TensorFlow gives the expected results.
"""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tensorflow as tf
from numpy.typing import NDArray
from onnx import helper, numpy_helper

EPSILON = 1e-3


@dataclass
class Images:
    """One value in both graphs."""

    tensor: Any
    onnx_name: str

    @property
    def channels(self) -> int:
        return int(self.tensor.shape[-1])


class Network:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def normal(self, shape: Sequence[int], deviation: float) -> NDArray[np.float32]:
        return self.random.normal(0, deviation, shape).astype(np.float32)

    def node(self, op: str, *inputs: Images | NDArray[np.float32], **attrs: object) -> str:
        def name_of(value: Images | NDArray[np.float32]) -> str:
            if isinstance(value, Images):
                return value.onnx_name
            self.weights.append(numpy_helper.from_array(value, f"w{len(self.weights)}"))
            return str(self.weights[-1].name)

        output = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, list(map(name_of, inputs)), [output], **attrs))
        return output

    def input(self, *shape: int) -> Images:
        x = Images(tf.compat.v1.placeholder(tf.float32, (1, *shape), "x"), "x")
        return Images(x.tensor, self.node("Transpose", x, perm=[0, 3, 1, 2]))

    def convolve(self, x: Images, outputs: int, taps: int | Sequence[int], stride: int) -> Images:
        rows, columns = (taps, taps) if isinstance(taps, int) else taps
        w = self.normal((rows, columns, x.channels, outputs), (rows * columns * x.channels) ** -0.5)
        attrs = {"strides": [stride, stride], "auto_pad": "SAME_UPPER"}
        name = self.node("Conv", x, w.transpose(3, 2, 0, 1), **attrs)
        return Images(tf.nn.conv2d(x.tensor, w, stride, "SAME"), name)

    def depthwise(self, x: Images, stride: int = 1) -> Images:
        w = self.normal((3, 3, x.channels, 1), 1 / 3)
        attrs = {"strides": [stride, stride], "auto_pad": "SAME_UPPER", "group": x.channels}
        tensor = tf.nn.depthwise_conv2d(x.tensor, w, [1, stride, stride, 1], "SAME")
        name = self.node("Conv", x, w.transpose(2, 3, 0, 1), **attrs)
        return self.normalise(Images(tensor, name))

    def normalise(self, x: Images) -> Images:
        scale, offset, mean, variance = (c + self.normal([x.channels], 0.1) for c in (1, 0, 0, 1))
        tensor, _, _ = tf.compat.v1.nn.fused_batch_norm(
            x.tensor, scale, offset, mean, variance, EPSILON, is_training=False
        )
        name = self.node("BatchNormalization", x, scale, offset, mean, variance, epsilon=EPSILON)
        return Images(tensor, name)

    def normalised(
        self, x: Images, outputs: int, taps: int | Sequence[int] = 1, stride: int = 1
    ) -> Images:
        return self.normalise(self.convolve(x, outputs, taps, stride))

    def biased(self, x: Images, outputs: int, taps: int = 1, stride: int = 1) -> Images:
        y, bias = self.convolve(x, outputs, taps, stride), self.normal([outputs], 0.1)
        return Images(tf.nn.bias_add(y.tensor, bias), self.node("Add", y, bias.reshape(-1, 1, 1)))

    def relu(self, x: Images) -> Images:
        return Images(tf.nn.relu(x.tensor), self.node("Relu", x))

    def relu6(self, x: Images) -> Images:
        limits = (np.array(limit, np.float32) for limit in (0, 6))
        return Images(tf.nn.relu6(x.tensor), self.node("Clip", x, *limits))

    def add(self, x: Images, y: Images) -> Images:
        return Images(x.tensor + y.tensor, self.node("Add", x, y))

    def join(self, x: Images, y: Images) -> Images:
        return Images(tf.concat([x.tensor, y.tensor], 3), self.node("Concat", x, y, axis=1))

    def max_pool(self, x: Images, taps: int) -> Images:
        attrs = {"kernel_shape": [taps, taps], "strides": [2, 2], "auto_pad": "SAME_UPPER"}
        return Images(tf.nn.max_pool2d(x.tensor, taps, 2, "SAME"), self.node("MaxPool", x, **attrs))

    def mean(self, x: Images) -> Images:
        pooled = Images(tf.reduce_mean(x.tensor, [1, 2]), self.node("GlobalAveragePool", x))
        return Images(pooled.tensor, self.node("Flatten", pooled))

    def flatten(self, x: Images) -> Images:
        pixels = Images(x.tensor, self.node("Transpose", x, perm=[0, 2, 3, 1]))
        return Images(tf.reshape(x.tensor, [1, -1]), self.node("Flatten", pixels))

    def dense(self, x: Images, outputs: int) -> Images:
        w, bias = self.normal((x.channels, outputs), x.channels**-0.5), self.normal([outputs], 0.1)
        return Images(tf.nn.bias_add(x.tensor @ w, bias), self.node("Gemm", x, w, bias))

    def as_onnx(self, shape: Sequence[int], logits: Images) -> onnx.ModelProto:
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
        y = helper.make_tensor_value_info(logits.onnx_name, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "network", [x], [y], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def lenet(net: Network) -> Images:
    x = net.input(28, 28, 1)
    for channels in (32, 64):
        x = net.max_pool(net.relu(net.biased(x, channels, 5)), 2)
    return net.dense(net.relu(net.dense(net.flatten(x), 512)), 10)


def ds_cnn(net: Network) -> Images:
    x = net.relu(net.normalised(net.input(49, 10, 1), 64, (10, 4), 2))
    for _ in range(4):
        x = net.relu(net.normalised(net.relu(net.depthwise(x)), 64))
    return net.dense(net.mean(x), 12)


def residual(net: Network, x: Images, layers: Sequence[tuple[int, int]], stride: int) -> Images:
    """Each layer is its channels and its taps. The first with 3 taps takes the stride."""
    y, left = x, stride
    for index, (channels, taps) in enumerate(layers):
        y = net.normalised(net.relu(y) if index else y, channels, taps, left if taps == 3 else 1)
        left = 1 if taps == 3 else left
    if stride > 1 or x.channels != y.channels:
        x = net.normalised(x, y.channels, 1, stride)
    return net.relu(net.add(x, y))


def resnet_8(net: Network) -> Images:
    x = net.relu(net.normalised(net.input(32, 32, 3), 16, 3))
    for channels, stride in ((16, 1), (32, 2), (64, 2)):
        x = residual(net, x, [(channels, 3)] * 2, stride)
    return net.dense(net.mean(x), 10)


def resnet(
    net: Network, depths: Sequence[int], block: Callable[[int], Sequence[tuple[int, int]]]
) -> Images:
    x = net.max_pool(net.relu(net.normalised(net.input(224, 224, 3), 64, 7, 2)), 3)
    for stage, depth in enumerate(depths):
        for index in range(depth):
            x = residual(net, x, block(64 << stage), 2 if stage > 0 and index == 0 else 1)
    return net.dense(net.mean(x), 1000)


def resnet_18(net: Network) -> Images:
    return resnet(net, (2, 2, 2, 2), lambda width: [(width, 3)] * 2)


def resnet_50(net: Network) -> Images:
    return resnet(net, (3, 4, 6, 3), lambda width: [(width, 1), (width, 3), (4 * width, 1)])


def squeezenet(net: Network) -> Images:
    x = net.relu(net.biased(net.input(224, 224, 3), 64, 3, 2))
    for widths in ((16, 16), (32, 32), (48, 48, 64, 64)):
        x = net.max_pool(x, 3)
        for width in widths:
            narrow = net.relu(net.biased(x, width))
            x = net.join(*(net.relu(net.biased(narrow, 4 * width, taps)) for taps in (1, 3)))
    return net.mean(net.relu(net.biased(x, 1000)))


def mobilenet_v1(net: Network) -> Images:
    x = net.relu6(net.normalised(net.input(224, 224, 3), 32, 3, 2))
    for channels in (64, 128, 128, 256, 256, *[512] * 6, 1024, 1024):
        stride = 2 if 64 < channels != x.channels else 1
        x = net.relu6(net.normalised(net.relu6(net.depthwise(x, stride)), channels))
    return net.dense(net.mean(x), 1000)


def mobilenet_v2(net: Network) -> Images:
    x = net.relu6(net.normalised(net.input(224, 224, 3), 32, 3, 2))
    x = net.normalised(net.relu6(net.depthwise(x)), 16)
    stages = ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
    for channels, depth, stride in stages:
        for index in range(depth):
            wide = net.relu6(net.normalised(x, 6 * x.channels))
            y = net.normalised(net.relu6(net.depthwise(wide, 1 if index else stride)), channels)
            x = net.add(x, y) if index else y
    return net.dense(net.mean(net.relu6(net.normalised(x, 1280))), 1000)


def write(build: Callable[[Network], Images], folder: Path) -> None:
    name, net = build.__name__, Network()
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        logits = build(net)
        shape = graph.get_tensor_by_name("x:0").shape.as_list()
        x = net.normal(shape, 1)
        np.save(folder / f"{name}.x.npy", x)
        np.save(folder / f"{name}.y.npy", session.run(tf.identity(logits.tensor, "y"), {"x:0": x}))
    (folder / f"{name}.pb").write_bytes(graph.as_graph_def().SerializeToString())
    onnx.save(net.as_onnx(shape, logits), folder / "onnx" / f"{name}.onnx")
    run = {"feeds": {"x": {"file": f"{name}.x.npy"}}, "fetches": {"y": {"file": f"{name}.y.npy"}}}
    case = {"form": "v1", "graph": f"{name}.pb", "runs": [run]}
    (folder / f"{name}.json").write_text(json.dumps(case))


NETWORKS = (lenet, ds_cnn, resnet_8, squeezenet, mobilenet_v1, mobilenet_v2, resnet_18, resnet_50)

if __name__ == "__main__":
    destination = Path(sys.argv[1])
    (destination / "onnx").mkdir(parents=True, exist_ok=True)
    for network in NETWORKS:
        write(network, destination)
