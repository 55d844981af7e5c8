"""What can be fed, and what comes back."""

import gc
import tracemalloc

import numpy as np
import pytest
import sluice
from support import passing_through

NUMBERS = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
NUMBERS += ["bool", "float16", "float32", "float64", "complex64", "complex128"]


def through(value: object, dtype: object) -> np.ndarray:
    return passing_through(dtype).run({"x": value}, "y")


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("shape", [(), (0, 3), (1,), (2, 3), (7, 5, 3, 2, 2)])
def test_every_type_and_shape_comes_back_as_it_went_in(dtype: str, shape: tuple[int, ...]) -> None:
    given = np.random.default_rng(0).integers(0, 3, shape).astype(dtype)
    np.testing.assert_array_equal(through(given, dtype), given, strict=True)


def unaligned(array: np.ndarray) -> np.ndarray:
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "view",
    [
        np.transpose,
        np.asfortranarray,
        unaligned,
        lambda a: a[::-2, 1::3],
        lambda a: a.astype(">f8"),
        lambda a: np.broadcast_to(a[0], (4, 9)),
        lambda a: a.tolist(),
        lambda a: a.astype("longlong"),
        lambda a: a.astype(object),
        memoryview,
    ],
)
def test_any_layout_gives_the_same_numbers(view: object) -> None:
    given = view(np.arange(54.0).reshape(6, 9))
    np.testing.assert_array_equal(through(given, "float64"), np.asarray(given, "float64"))


@pytest.mark.parametrize("dtype", ["float32", "float16", "complex64"])
def test_numpy_allocates_for_neither_a_contiguous_feed_nor_a_large_result(dtype: str) -> None:
    graph = sluice.Graph()
    x = graph.placeholder("x", dtype)
    y, first = -x, x[0]
    given = np.ones(1 << 20, dtype)
    model = sluice.Model(graph)
    tracemalloc.start()
    model.run({x: given}, [y, first])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < given.nbytes / 100


def test_a_result_is_the_callers_own_and_outlives_its_model() -> None:
    graph = sluice.Graph()
    x, constant = graph.placeholder("x", "float64"), graph.constant(np.ones(1000))
    fetches = [constant, constant, sluice.identity(x), x + 1]
    model, given = sluice.Model(graph), np.zeros(1000)
    results = model.run({x: given}, fetches)
    for result in results:
        result += 5
    assert not given.any()
    assert (model.run({}, constant) == 1).all()
    del model, graph, x, constant, fetches
    gc.collect()
    assert [result[-1] for result in results] == [6, 6, 5, 6]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("né", "né".encode()),
        (b"\xff\0", b"\xff\0"),
        (["a", b"b\0", ""], [b"a", b"b\0", b""]),
        (np.array([["é"], ["long"]]), [["é".encode()], [b"long"]]),
        (np.array([b"x", b"yz"])[::-1], [b"yz", b"x"]),
        (np.str_("s"), b"s"),
        ([], []),
    ],
)
def test_strings_go_in_as_str_or_bytes_and_come_back_as_bytes(
    given: object, expected: object
) -> None:
    assert through(given, "string").tolist() == expected


def test_a_number_is_converted_if_it_keeps_its_value() -> None:
    assert through(3, "float32").dtype == np.float32
    assert through(2.0, "int8") == 2
    assert through(2**64 - 1, "uint64") == 2**64 - 1
    assert through([2**63 + 1, 1], "uint64")[0] == 2**63 + 1
    assert through([2**60 + 1, 1.0], "int64")[0] == 2**60 + 1
    assert through(np.float32(0.5), "float64") == 0.5


def test_types_that_numpy_lacks_come_back_as_the_nearest() -> None:
    np.testing.assert_array_equal(through([1.5], "bfloat16"), np.float32([1.5]), strict=True)
    np.testing.assert_array_equal(through([200], "quint8"), np.uint8([200]), strict=True)


@pytest.mark.parametrize(
    ("given", "dtype", "words"),
    [
        (1.5, "int32", "1.5 cannot be held in int32"),
        (2**31, "int32", "cannot be held in int32"),
        (2**70, "int64", "64 bits"),
        (1j, "float32", "cannot be converted"),
        ("3", "int32", "cannot be converted"),
        (3, "string", "cannot be converted"),
        (["a", 1], "string", "among strings"),
        ("\ud800", "string", "surrogate"),
        (None, "float32", "NoneType"),
        ({"a": 1}, "float32", "dict"),
        ([[1], [2, 3]], "int32", "no array"),
        (np.datetime64("2020"), "int64", "datetime64"),
        (np.zeros(2, "f4,i4"), "float32", "no tensor can hold"),
        (np.ma.array([1, 2], mask=[0, 1]), "int32", "masked"),
    ],
)
def test_what_does_not_fit_is_refused_and_the_feed_is_named(
    given: object, dtype: str, words: str
) -> None:
    with pytest.raises(sluice.Error, match=words) as raised:
        through(given, dtype)
    assert raised.value.node == "x"


def test_a_handle_cannot_be_fetched() -> None:
    graph = sluice.Graph()
    variable = sluice.Variable(graph, "v", 1.0)
    with pytest.raises(sluice.Error, match="a resource cannot be an array"):
        sluice.Model(graph).run({}, variable.handle)
