"""Connectionist temporal classification, decoders, and fused recurrent cells."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from dice import WIDE, Builder, Dice, array, recipe


def logits(d: Dice) -> tuple[Any, Any]:
    x = d.tensor([d.randint(3, 8), d.randint(1, 3), d.randint(3, 5)], d.choice(WIDE))
    return x, d.between(2, len(x) + 1, [x.shape[1]], tf.int32)


def sequences(d: Dice, batch: list[int], low: int, high: int) -> tuple[Any, Any, Any]:
    cells = [[*row, i] for row in np.ndindex(*batch) for i in range(d.randint(0, 3))]
    indices = array(cells, tf.int64).reshape(-1, len(batch) + 1)
    return indices, d.between(low, high, [len(cells)], tf.int32), array([*batch, 3], tf.int64)


@recipe("CTCLoss")
def loss(d: Dice, op: Builder) -> Any:
    x, lengths = logits(d)
    labels = sequences(d, [len(lengths)], 0, x.shape[2] - 1)[:2]
    return op(x, *labels, lengths, d.flag(), d.flag(), d.flag())[0]


@recipe("CTCGreedyDecoder", differentiable=False)
def greedy(d: Dice, op: Builder) -> Any:
    return op(*logits(d), d.flag(), d.one(-1, 0, 1))


@recipe("CTCBeamSearchDecoder", differentiable=False)
def beam(d: Dice, op: Builder) -> Any:
    return op(*logits(d), d.one(2, 3, 10, 100), d.randint(1, 2), d.flag())


@recipe("EditDistance")
def distance(d: Dice, op: Builder) -> Any:
    batch = d.sizes(d.randint(1, 2), 1, 3)
    return op(*sequences(d, batch, 0, 3), *sequences(d, batch, 0, 3), d.flag())


def lstm_weights(d: Dice, batch: int, inputs: int) -> list[Any]:
    units = d.randint(1, 3)
    shapes = [[batch, units]] * 2 + [[inputs + units, 4 * units]] + [[units]] * 3 + [[4 * units]]
    return [d.tensor(shape) for shape in shapes]


@recipe("LSTMBlockCell", differentiable=False)
def lstm_cell(d: Dice, op: Builder) -> Any:
    x = d.tensor(d.sizes(2, 1, 3))
    return op(x, *lstm_weights(d, *x.shape), d.random(), d.one(-1.0, 0.5), d.flag())


@recipe("LSTMBlockCellGrad", differentiable=False)
def lstm_cell_gradient(d: Dice, op: Builder) -> Any:
    x = d.tensor(d.sizes(2, 1, 3))
    weights = lstm_weights(d, *x.shape)
    return op(x, *weights, *(d.like(weights[0]) for _ in range(8)), d.flag())


@recipe("BlockLSTM BlockLSTMV2")
def lstm(d: Dice, op: Builder) -> Any:
    x = d.tensor(d.sizes(3, 1, 3))
    weights = lstm_weights(d, *x.shape[1:])
    outputs = op(array(len(x), tf.int64), x, *weights, cell_clip=-1, use_peephole=d.flag())
    return outputs.cs, outputs.h


@recipe("GRUBlockCell GRUBlockCellGrad", differentiable=False)
def gru_cell(d: Dice, op: Builder) -> Any:
    batch, inputs, units = d.sizes(3, 1, 3)
    shapes = [[batch, inputs], [batch, units], [inputs + units, 2 * units], [inputs + units, units]]
    shapes += [[2 * units], [units]] + [[batch, units]] * (4 if "Grad" in op.name else 0)
    return op(*map(d.tensor, shapes))
