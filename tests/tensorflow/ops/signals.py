"""Fourier transforms and audio."""

import io
import wave
from typing import Any

import tensorflow.compat.v1 as tf
from dice import COMPLEX, Builder, Dice, array, objects, recipe


def signal_shape(d: Dice, name: str) -> tuple[list[int], int]:
    rank = int(name[-2]) if name.endswith("D") else 1
    return [*d.shape(0, 2), *d.sizes(rank, 1, 19 if rank == 1 else 6)], rank


@recipe("FFT FFT2D FFT3D IFFT IFFT2D IFFT3D")
def fourier(d: Dice, op: Builder) -> Any:
    return op(d.tensor(signal_shape(d, op.name)[0], d.choice(COMPLEX)))


@recipe("RFFT RFFT2D RFFT3D")
def of_real(d: Dice, op: Builder) -> Any:
    (shape, rank), dtype = signal_shape(d, op.name), d.choice(COMPLEX)
    lengths = [d.one(size, size, d.randint(1, size)) for size in shape[-rank:]]
    return op(d.tensor(shape, dtype.real_dtype), array(lengths), dtype)


@recipe("IRFFT IRFFT2D IRFFT3D")
def to_real(d: Dice, op: Builder) -> Any:
    (shape, rank), dtype = signal_shape(d, op.name), d.choice(COMPLEX)
    lengths = shape[-rank:]
    shape[-1] = shape[-1] // 2 + 1
    return op(d.tensor(shape, dtype), array(lengths), dtype.real_dtype)


@recipe("DecodeWav")
def decode(d: Dice, op: Builder) -> Any:
    file, channels = io.BytesIO(), d.randint(1, 3)
    with wave.open(file, "wb") as writer:
        writer.setparams((channels, 2, d.one(8000, 44100), 0, "NONE", ""))
        writer.writeframes(d.randbytes(2 * channels * d.size(20)))
    return op(objects(file.getvalue()), d.one(-1, 1, 2, 4), d.one(-1, 5, 30))


@recipe("EncodeWav")
def encode(d: Dice, op: Builder) -> Any:
    return tf.io.decode_raw(op(d.tensor([d.size(9), d.size()]), array(16000)), tf.uint8)


@recipe("AudioSpectrogram")
def spectrogram(d: Dice, op: Builder) -> Any:
    return op(d.tensor([d.size(90), d.size(2)]), d.randint(2, 33), d.randint(1, 40), d.flag())


@recipe("Mfcc")
def mfcc(d: Dice, op: Builder) -> Any:
    power = d.between(0, 9, [d.size(2), d.size(), d.one(33, 129, 257)])
    limits = d.one(4000.0, 3000.0, 7600.0), d.one(20.0, 0.0, 300.0)
    return op(power, array(d.one(16000, 22050)), *limits, d.one(20, 40), d.one(1, 13, 20))
