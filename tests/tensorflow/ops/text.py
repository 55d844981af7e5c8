"""Strings, and the parsers of examples and tables."""

from typing import Any

import tensorflow.compat.v1 as tf
from dice import ALL_TYPES, INDICES, INTEGERS, REALS, WIDE, Builder, Dice, array, objects, recipe

PATTERNS = ["a", "[a-c]+", r"\s+", r"(\w)(\w)", "^.", ".*", r"\p{Han}", "x*", "[[:punct:]]", "("]
FEATURE_TYPES = {"f": tf.float32, "i": tf.int64, "s": tf.string}


def texts(d: Dice, least_rank: int = 0, most_rank: int = 2) -> Any:
    return d.any([tf.string], least_rank, most_rank)


def word(text: str) -> Any:
    return objects(text.encode())


@recipe("StringStrip")
def strip(d: Dice, op: Builder) -> Any:
    return op(texts(d))


@recipe("StringLower StringUpper")
def change_case(d: Dice, op: Builder) -> Any:
    return op(texts(d), d.one("", "utf-8"))


@recipe("StringLength")
def length(d: Dice, op: Builder) -> Any:
    return op(texts(d), d.one("BYTE", "UTF8_CHAR"))


@recipe("Substr")
def substring(d: Dice, op: Builder) -> Any:
    x = d.strings(d.shape(0, 2), lambda: d.text() + "abc")
    shape, dtype = d.broadcastable(x.shape), d.choice(INDICES)
    place = d.between(-3, 4, shape, dtype), d.between(-1, 6, shape, dtype)
    return tf.strings.to_hash_bucket_fast(op(x, *place, d.one("BYTE", "UTF8_CHAR")), 2**40)


@recipe("StringJoin")
def join(d: Dice, op: Builder) -> Any:
    shape = d.shape()
    return op([d.tensor(d.one(shape, []), tf.string) for _ in range(d.randint(1, 3))], d.text())


@recipe("ReduceJoin")
def reduce_join(d: Dice, op: Builder) -> Any:
    x = texts(d, 1, 3)
    return op(x, array(d.sample(range(-x.ndim, 0), d.randint(0, x.ndim))), d.flag(), d.one("", "-"))


@recipe("UnsortedSegmentJoin")
def segment_join(d: Dice, op: Builder) -> Any:
    x = texts(d, 1)
    return op(x, d.below(3, x.shape[: d.randint(1, x.ndim)]), array(3), d.one("", "-"))


@recipe("StringSplit StringSplitV2")
def split(d: Dice, op: Builder) -> Any:
    last = d.flag() if op.name == "StringSplit" else d.one(-1, -1, 0, 1, 2)
    indices, values, shape = op(texts(d, 1, 1), word(d.one("", " ", ",", ", ", "ab")), last)
    return indices, values, shape


@recipe("StringNGrams")
def n_grams(d: Dice, op: Builder) -> Any:
    splits, widths = d.splits(d.size(), d.choice(INDICES)), d.sizes(d.randint(1, 2), 1, 4)
    x = d.tensor([splits[-1]], tf.string)
    return op(x, splits, d.one(" ", "|"), widths, "<", ">", d.one(0, 0, -1, 1, 2), d.flag())


@recipe("RegexReplace StaticRegexReplace RegexFullMatch StaticRegexFullMatch")
def regex(d: Dice, op: Builder) -> Any:
    given = str if "Static" in op.name else word
    if "Match" in op.name:
        return op(texts(d), given(d.choice(PATTERNS)))
    pattern = d.choice(PATTERNS)
    rewrite = d.one("", "_", r"<\0>", r"\2\1" if ")" in pattern else "-")
    return op(texts(d), given(pattern), given(rewrite), d.flag())


@recipe("StringToHashBucket StringToHashBucketFast StringToHashBucketStrong")
def hash_bucket(d: Dice, op: Builder) -> Any:
    key = [d.sizes(2, 0, 2**62)] if "Strong" in op.name else []
    x = d.strings(d.shape(), lambda: d.text() * d.one(1, 1, 9, 40))
    return op(x, d.one(7, 1000, 2**62), *key)


@recipe("Fingerprint", differentiable=False)
def fingerprint(d: Dice, op: Builder) -> Any:
    return op(d.any(ALL_TYPES, 1), word("farmhash64"))


@recipe("AsString", differentiable=False)
def as_string(d: Dice, op: Builder) -> Any:
    x = d.any(ALL_TYPES + WIDE * 3)
    attrs = {"width": d.one(-1, -1, 9), "fill": d.one("", "", "0", " ", "+")}
    if x.dtype.kind in "fc":
        attrs |= {"precision": d.one(-1, 0, 3), d.one("scientific", "shortest"): d.flag()}
    return op(x, **attrs)


@recipe("StringToNumber")
def to_number(d: Dice, op: Builder) -> Any:
    forms = ["7", "-12", " 3 ", "+4", "007", "1.5", "1e3", "-inf", "nan", "0x1F", "", "3000000000"]
    forms += ["1e99", ".5", "1,5", "5.", "Infinity", "1 2"]
    dtype = d.choice([*WIDE, *INDICES, tf.uint32, tf.uint64])
    return op(d.strings(d.one([], [1]), lambda: d.choice(forms)), dtype)


@recipe("StringFormat", differentiable=False)
def formatted(d: Dice, op: Builder) -> Any:
    shapes = [d.sizes(d.randint(0, 3), 1, 4) for _ in range(d.randint(1, 2))]
    inputs = [
        d.tensor(shape, d.choice([*REALS, tf.string, tf.string, tf.bool])) for shape in shapes
    ]
    return op(inputs, "=" + " and ".join("%s" for _ in inputs), "%s", d.one(-1, 1, 3))


@recipe("DecodeRaw DecodePaddedRaw")
def decode_raw(d: Dice, op: Builder) -> Any:
    padded, dtype = "Padded" in op.name, d.choice([*INTEGERS, tf.float32])
    x = d.strings(d.shape(0, 2), lambda: d.randbytes(d.size(12) if padded else 8))
    return op(x, *([array(8)] if padded else []), dtype, d.flag())


@recipe("EncodeBase64")
def base64(d: Dice, op: Builder) -> Any:
    encoded = op(texts(d), d.flag())
    return encoded, tf.io.decode_base64(encoded)


@recipe("DecodeCSV", differentiable=False)
def csv(d: Dice, op: Builder) -> Any:
    dtypes = d.choices([*WIDE, *INDICES, tf.string], k=d.randint(1, 3))
    fields = ["1", "-2", "", "NA", '"3"', " 4"] * 3 + ["x", '"a,""b"""', '"open', "2.5"]
    x = d.strings(d.shape(0, 1), lambda: ",".join(d.choices(fields, k=len(dtypes))))
    columns = d.one([], sorted(d.sample(range(len(dtypes)), d.randint(1, len(dtypes)))))
    defaults = [d.tensor([d.one(1, 1, 1, 0)], t) for t in dtypes[: len(columns) or None]]
    return op(x, defaults, ",", d.flag(), d.one("", "NA"), columns)


def damaged_text(d: Dice, encoding: str) -> bytes:
    stray = d.one(b"", b"", b"", b"\xff", b"\xe2\x82", b"\x01") if encoding == "UTF-8" else b""
    return d.text().encode(encoding) + stray + d.text().encode(encoding)


def error_policy(d: Dice) -> tuple[str, int]:
    return d.one("strict", "replace", "ignore"), d.one(65533, 63)


@recipe("UnicodeDecode UnicodeDecodeWithOffsets UnicodeTranscode")
def decode(d: Dice, op: Builder) -> Any:
    encodings = ["UTF-8", "UTF-8", "UTF-16-BE", "UTF-32-BE"]
    encoding = d.choice(encodings)
    x = d.strings(d.shape(0, 1), lambda: damaged_text(d, encoding))
    target = [d.choice(encodings)] if "Transcode" in op.name else []
    return op(x, encoding, *target, *error_policy(d), d.flag())


@recipe("UnicodeEncode")
def encode(d: Dice, op: Builder) -> Any:
    splits = d.splits(d.size(), d.choice(INDICES))
    policy = error_policy(d)
    invalid = [] if "ignore" in policy else [0xD800, -1, 0x110000]  # TensorFlow ignores none.
    points = d.choices([97, 233, 0x65E5, 0x1F600] * 3 + invalid, k=splits[-1])
    return op(array(points), splits, "UTF-8", *policy)


def feature(d: Dice, key: str, count: int) -> Any:
    values = d.tensor([count], FEATURE_TYPES[key[0]]).tolist()
    field = {"f": "float_list", "i": "int64_list", "s": "bytes_list"}[key[0]]
    return {field: {"value": values}}


def features(d: Dice) -> dict[str, Any]:
    """The features whose keys end in 2 have two values, unless they are missing."""
    keys = [kind + size for kind in FEATURE_TYPES for size in "2n" if d.random() < 0.85]
    return {"feature": {k: feature(d, k, 2 if k[1] == "2" else d.randint(0, 3)) for k in keys}}


def feature_specs(d: Dice) -> dict[str, Any]:
    specs = {}
    for kind, dtype in FEATURE_TYPES.items():
        default = d.one(None, d.tensor([2], dtype), d.tensor([2], dtype))
        specs[kind + "2"] = tf.io.FixedLenFeature([2], dtype, default)
        padded = tf.io.FixedLenSequenceFeature([], dtype, allow_missing=True)
        specs[kind + "n"] = d.one(tf.io.VarLenFeature(dtype), tf.io.RaggedFeature(dtype), padded)
    return dict(d.sample(sorted(specs.items()), d.randint(1, 4)))


def parts(parsed: Any) -> list[Any]:
    return list(tf.nest.flatten(parsed, expand_composites=True))


@recipe("ParseExampleV2", differentiable=False)
def examples(d: Dice, op: Builder) -> Any:
    x = d.strings(d.shape(0, 1), lambda: tf.train.Example(features=features(d)).SerializeToString())
    parse = tf.io.parse_example if x.ndim else tf.io.parse_single_example
    return parts(parse(op.input(x), feature_specs(d)))


@recipe("ParseExample ParseSingleExample", differentiable=False)
def older_examples(d: Dice, op: Builder) -> Any:
    shape = [d.size()] if op.name == "ParseExample" else []
    x = d.strings(shape, lambda: tf.train.Example(features=features(d)).SerializeToString())
    defaults = [d.tensor([2]), d.tensor([], tf.int64)]
    if not shape:
        return op(x, defaults, 1, ["sn"], ["f2", "in"], [tf.string], [[2], [None]])
    names = objects([]).reshape(0)
    return op(
        x, names, [word("sn")], [word("f2"), word("in")], defaults, [tf.string], [[2], [None]]
    )


def sequence_example(d: Dice) -> bytes:
    steps = range(d.randint(0, 3))
    lists = {
        key: {"feature": [feature(d, key, 2 if key[1] == "2" else d.randint(0, 3)) for _ in steps]}
        for key in d.sample(["f2", "in", "sn"], d.one(3, 3, 2))
    }
    example = tf.train.SequenceExample(context=features(d), feature_lists={"feature_list": lists})
    return bytes(example.SerializeToString())


@recipe("ParseSequenceExampleV2", differentiable=False)
def sequence_examples(d: Dice, op: Builder) -> Any:
    context = {
        "i2": tf.io.FixedLenFeature([2], tf.int64, [7, 8]),
        "fn": tf.io.VarLenFeature(tf.float32),
    }
    lists = {
        "f2": tf.io.FixedLenSequenceFeature([2], tf.float32, allow_missing=d.flag()),
        "in": tf.io.VarLenFeature(tf.int64),
        "sn": tf.io.RaggedFeature(tf.string),
    }
    x = d.strings(d.shape(0, 1), lambda: sequence_example(d))
    parse = tf.io.parse_sequence_example if x.ndim else tf.io.parse_single_sequence_example
    return parts(parse(op.input(x), context, lists))
