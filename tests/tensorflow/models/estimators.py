"""Usage: estimators.py FOLDER

Has TensorFlow 1.14 export models made of feature columns and tf.contrib's sequence layers, and
records their results.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from recording import record

fc = tf.feature_column


def example(**features: list[Any]) -> bytes:
    fields = {bytes: "bytes_list", int: "int64_list", float: "float_list"}
    message = tf.train.Example()
    for key, values in features.items():
        getattr(message.features.feature[key], fields[type(values[0])]).value.extend(values)
    return bytes(message.SerializeToString())


EXAMPLES = np.array(
    [
        example(age=[41.0], pet=[b"cat", b"emu"], rank=[2], share=[0.3, 0.9], town=[b"Oslo"]),
        example(age=[7.5], pet=[b"dog"], rank=[9, 1], share=[2.0]),
        example(age=[19.0], town=[b"Lima", b"Pune"]),
    ],
    object,
)


def columns(vocabulary: str) -> dict[str, list[Any]]:
    ages = fc.bucketized_column(fc.numeric_column("age"), [10, 30])
    pets = fc.categorical_column_with_vocabulary_list("pet", ["cat", "dog"], num_oov_buckets=2)
    towns = fc.categorical_column_with_vocabulary_file("town", vocabulary, num_oov_buckets=1)
    ranks = fc.categorical_column_with_identity("rank", 4, default_value=0)
    hashed = fc.categorical_column_with_hash_bucket("rank", 5, tf.int64)
    weighted = fc.weighted_categorical_column(pets, "share")
    return {
        "indicators": [ages, *map(fc.indicator_column, [pets, ranks, towns])],
        "embeddings": [
            fc.embedding_column(hashed, 3),
            fc.embedding_column(towns, 2, "sqrtn", max_norm=0.5),
        ],
        "weighted_columns": [fc.embedding_column(weighted, 2), fc.indicator_column(weighted)],
        "crossed_columns": [fc.indicator_column(fc.crossed_column([ages, pets, "town"], 13))],
    }


def export_estimator(folder: Path, chosen: list[Any], scratch: str) -> None:
    spec = fc.make_parse_example_spec(chosen)
    estimator = tf.estimator.DNNClassifier([4], chosen, n_classes=3, label_vocabulary=list("abc"))
    estimator.train(
        lambda: (tf.io.parse_example(EXAMPLES, spec), tf.constant(list("abc"))), steps=3
    )
    receiver = tf.estimator.export.build_parsing_serving_input_receiver_fn(spec)
    Path(estimator.export_saved_model(scratch, receiver).decode()).rename(folder)
    record(folder, {"inputs": EXAMPLES})


def beam_search(x: Any) -> Any:
    seq2seq, width = tf.contrib.seq2seq, 3
    attention = seq2seq.BahdanauAttention(4, seq2seq.tile_batch(x, width))
    cell = seq2seq.AttentionWrapper(tf.contrib.rnn.LSTMBlockCell(4), attention)
    start = cell.zero_state(tf.shape(x)[0] * width, tf.float32)
    words, first = tf.get_variable("words", [6, 4]), tf.ones(tf.shape(x)[:1], tf.int32)
    decoder = seq2seq.BeamSearchDecoder(cell, words, first, 0, start, width, tf.layers.Dense(6))
    return seq2seq.dynamic_decode(decoder, maximum_iterations=5)[0].predicted_ids


def fused_cells(x: Any) -> Any:
    states = tf.contrib.rnn.LSTMBlockFusedCell(3, use_peephole=True)(x, dtype=tf.float32)[0]
    return tf.nn.dynamic_rnn(tf.contrib.rnn.GRUBlockCellV2(2), states, dtype=tf.float32)[0]


def tagger(x: Any) -> Any:
    lengths = tf.fill(tf.shape(x)[:1], 5)
    return tf.contrib.crf.crf_decode(x, tf.get_variable("transitions", [4, 4]), lengths)[0]


def quantised(x: Any) -> Any:
    y = tf.contrib.slim.conv2d(x[..., None], 3, 2, normalizer_fn=None)
    y = tf.nn.lrn(tf.contrib.slim.separable_conv2d(y, 2, 2, 1, rate=2))
    tf.contrib.quantize.create_eval_graph()
    return y


def export_function(folder: Path, function: Any) -> None:
    with tf.Graph().as_default(), tf.Session() as session:
        tf.set_random_seed(0)
        x = tf.placeholder(tf.float32, [None, 5, 4], "x")
        y = function(x)
        session.run(tf.global_variables_initializer())
        tf.saved_model.simple_save(session, str(folder), {"x": x}, {"y": y})
    record(folder, {"x": np.random.RandomState(0).rand(2, 5, 4).astype(np.float32)})


def main() -> None:
    out = Path(sys.argv[1])
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        vocabulary = Path(scratch) / "towns.txt"
        vocabulary.write_text("Oslo\nLima\n")
        for name, chosen in columns(str(vocabulary)).items():
            export_estimator(out / name, chosen, scratch)
    for function in (beam_search, fused_cells, tagger, quantised):
        export_function(out / function.__name__, function)


if __name__ == "__main__":
    main()
