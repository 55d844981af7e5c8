"""Usage: modules.py FOLDER

Has TensorFlow 2 export models made with Keras, tf.strings, tf.ragged, tf.signal, tf.image and
tf.linalg, and records their results.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from recording import record
from tensorflow.core.config import flags

RANDOM = np.random.default_rng(0)
SENTENCES = np.array(["The cat sat, twice!", "A dog; a CAT", "", "Déjà vu 42"], object)
WORDS = np.array([["cat", "dog"], ["emu", "cat"], ["", "dog"]], object)
IDS = np.array([[1, 4, 0], [7, 2, 2], [3, 0, 0]], np.int64)


def floats(*shape: int) -> Any:
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def chain(*steps: Any) -> tuple[Callable[[Any], Any], list[Any]]:
    """A function, and the layers that must be saved with it."""

    def call(x: Any) -> Any:
        for step in steps:
            x = step(x)
        return x

    return call, [step for step in steps if isinstance(step, layers.Layer)]


def adapted(layer: Any, data: Any) -> Any:
    layer.adapt(tf.constant(data))
    return layer


def vectoriser(**options: Any) -> Any:
    return adapted(layers.TextVectorization(**options), SENTENCES)


def on_itself(layer: Any, **options: Any) -> tuple[Callable[[Any], Any], list[Any]]:
    return (lambda x: layer(x, x, **options)), [layer]


def preprocessing() -> dict[str, Any]:
    animals = ["cat", "dog"]
    recurrent = layers.Embedding(20, 4, mask_zero=True), layers.Bidirectional(layers.GRU(3))
    crossing = layers.HashedCrossing(11)
    return {
        "text_classifier": (SENTENCES, chain(vectoriser(), *recurrent, layers.Dense(2))),
        "text_tf_idf": (SENTENCES, chain(vectoriser(output_mode="tf_idf", ngrams=2))),
        "text_characters": (SENTENCES, chain(vectoriser(split="character", output_mode="count"))),
        "text_padded": (SENTENCES, chain(vectoriser(output_sequence_length=5))),
        "string_lookup": (WORDS, chain(layers.StringLookup(vocabulary=animals, num_oov_indices=3))),
        "inverse_lookup": (IDS, chain(layers.StringLookup(vocabulary=animals, invert=True))),
        "integer_lookup": (IDS, chain(adapted(layers.IntegerLookup(output_mode="multi_hot"), IDS))),
        "hashing": (WORDS, chain(layers.Hashing(9, salt=[1, 2]), layers.CategoryEncoding(9))),
        "hashed_crossing": (WORDS, ((lambda x: crossing((x[:, 0], x[:, 1]))), [crossing])),
        "discretisation": (floats(4, 2), chain(layers.Discretization([-0.5, 0.0, 0.5]))),
        "normalisation": (floats(4, 2), chain(adapted(layers.Normalization(), floats(9, 2)))),
        "mel_spectrogram": (floats(2, 900), chain(layers.MelSpectrogram(256, 128, num_mel_bins=8))),
    }


def networks() -> dict[str, Any]:
    half = {"dtype": "mixed_float16"}
    volume = layers.Conv3D(3, 2), layers.MaxPooling3D(), layers.Conv3DTranspose(2, 2, 2)
    atrous = layers.Conv2D(3, 3, dilation_rate=2), layers.SeparableConv2D(2, 2, dilation_rate=2)
    resized = layers.Resizing(9, 7, "bicubic"), layers.CenterCrop(5, 5), layers.UpSampling2D()
    return {
        "attention": (
            floats(2, 5, 8),
            on_itself(layers.MultiHeadAttention(2, 4), use_causal_mask=True),
        ),
        "grouped_attention": (floats(2, 5, 8), on_itself(layers.GroupQueryAttention(4, 4, 2))),
        "volumes": (floats(1, 5, 5, 5, 2), chain(*volume, layers.GroupNormalization(2))),
        "atrous": (floats(1, 9, 9, 2), chain(*atrous, layers.LayerNormalization())),
        "causal": (floats(2, 9, 2), chain(layers.Conv1D(3, 2, padding="causal", dilation_rate=4))),
        "convolutional_lstm": (floats(1, 3, 5, 5, 2), chain(layers.ConvLSTM2D(2, 2))),
        "resizing": (floats(1, 6, 6, 3), chain(*resized)),
        "mixed_precision": (
            floats(2, 4),
            chain(layers.Dense(3, "gelu", **half), layers.Softmax(dtype="float32")),
        ),
    }


def cepstrum(x: Any) -> Any:
    mel = tf.signal.linear_to_mel_weight_matrix(12, 65, 8000, 80, 3800)
    power = tf.abs(tf.signal.stft(x, 100, 40, 128, pad_end=True))
    return tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(power @ mel + 1e-3))


def gaussian_process(x: Any) -> Any:
    kernel = tf.exp(-tf.square(x[:, None] - x)) + tf.eye(tf.size(x))
    weights = tf.linalg.cholesky_solve(tf.linalg.cholesky(kernel), tf.sin(x)[:, None])
    return weights + tf.linalg.logdet(kernel) + tf.linalg.trace(kernel)


def characters(x: Any) -> Any:
    codes = tf.strings.unicode_decode(tf.strings.lower(x, "utf-8"), "UTF-8")
    kept = tf.ragged.boolean_mask(codes, codes != 32)
    return tf.strings.unicode_encode(tf.concat([kept[:, :3], kept[:, -2:]], 1), "UTF-8")


def bag_of_words(x: Any) -> Any:
    ids = tf.strings.to_hash_bucket_fast(tf.strings.split(x), 7).to_sparse()
    return tf.nn.safe_embedding_lookup_sparse(
        tf.reshape(tf.range(14.0), [7, 2]), ids, combiner="sqrtn"
    )


def transcription(x: Any) -> Any:
    lengths = tf.fill(tf.shape(x)[1:2], tf.shape(x)[0])
    return tf.sparse.to_dense(tf.nn.ctc_beam_search_decoder(x, lengths, 8)[0][0], -1)


def recolouring(x: Any) -> Any:
    x = tf.image.adjust_saturation(tf.image.adjust_hue(tf.abs(x), 0.2), 0.7)
    return tf.image.rgb_to_hsv(tf.image.adjust_contrast(x, 0.8))


def functions() -> dict[str, Any]:
    sound, matrix, picture = floats(2, 400), floats(4, 4), floats(1, 12, 12, 3)
    given = {
        "cepstrum": (sound, cepstrum),
        "resynthesis": (sound, lambda x: tf.signal.inverse_stft(tf.signal.stft(x, 64, 16), 64, 16)),
        "mdct": (sound, lambda x: tf.signal.inverse_mdct(tf.signal.mdct(x, 32))),
        "gaussian_process": (floats(6), gaussian_process),
        "pseudo_inverse": (floats(5, 3), tf.linalg.pinv),
        "matrix_exponential": (matrix, tf.linalg.expm),
        "least_squares": (floats(6, 4), lambda x: tf.linalg.lstsq(x[:, :3], x[:, 3:])),
        "lu_solve": (matrix, lambda x: tf.linalg.lu_solve(*tf.linalg.lu(x), x * x)),
        "spectral_norm": (matrix, lambda x: tf.norm(x, 2, (0, 1))),
        "characters": (SENTENCES, characters),
        "bag_of_words": (SENTENCES, bag_of_words),
        "word_lengths": (
            SENTENCES,
            lambda x: tf.reduce_max(tf.strings.length(tf.strings.split(x)), 1),
        ),
        "shared_words": (WORDS, lambda x: tf.sets.size(tf.sets.intersection(x, x[::-1]))),
        "transcription": (floats(9, 2, 5), transcription),
        "edges": (
            picture,
            lambda x: tf.image.sobel_edges(tf.image.resize(x, [7, 9], antialias=True)),
        ),
        "similarity": (picture, lambda x: tf.image.ssim(x, x * x, 2.0)),
        "recolouring": (picture, recolouring),
        "seeded_dropout": (matrix, lambda x: tf.nn.experimental.stateless_dropout(x, 0.4, [1, 2])),
    }
    return {name: (x, (function, [])) for name, (x, function) in given.items()}


def export(folder: Path, x: Any, function: Callable[[Any], Any], parts: list[Any]) -> None:
    function(tf.constant(x))  # Builds the layers.
    spec = tf.TensorSpec([None, *x.shape[1:]], tf.as_dtype(x.dtype), "x")
    archive = keras.export.ExportArchive()
    for part in parts:
        archive.track(part)
    archive.add_endpoint("serve", lambda x: {"y": function(x)}, [spec])
    archive.write_out(str(folder), verbose=False)
    record(folder, {"x": x})


def main() -> None:
    keras.utils.set_random_seed(0)
    flags.config().saved_model_fingerprinting.reset(False)  # It aborts on some lookup layers.
    for name, (x, (function, parts)) in (preprocessing() | networks() | functions()).items():
        export(Path(sys.argv[1]) / name, x, function, parts)


if __name__ == "__main__":
    main()
