"""Random tensors, and the table of recipes that make an op's arguments from them."""

import inspect
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import tensorflow.compat.v1 as tf

T = TypeVar("T")
Shape = Sequence[int]

WIDE = [tf.float32, tf.float64]
HALVES = [tf.float16, tf.bfloat16]
FLOATS = WIDE * 2 + HALVES
COMPLEX = [tf.complex64, tf.complex128]
INDICES = [tf.int32, tf.int64]
INTEGERS = [*INDICES, tf.int8, tf.int16, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
REALS = FLOATS + INTEGERS
NUMBERS = REALS + COMPLEX
ALL_TYPES = [*NUMBERS, tf.bool, tf.string]

WORDS = [
    "",
    "a",
    "b",
    "ab",
    "Cat",
    "dog",
    " ",
    "  x ",
    "a,b",
    ",",
    "é",
    "Straße",
    "日本",
    "😀",
    "\t",
]


class Dice(random.Random):
    """Makes arguments. A size is 0 now and then, so that empty tensors are tried too."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.numpy = np.random.default_rng(self.getrandbits(32))

    def one(self, *choices: T) -> T:
        return self.choice(choices)

    def flag(self) -> bool:
        return self.random() < 0.5

    def flags(self, *names: str) -> dict[str, bool]:
        return {name: self.flag() for name in names}

    def size(self, most: int = 4) -> int:
        return 0 if self.random() < 0.04 else self.randint(1, most)

    def shape(self, least_rank: int = 0, most_rank: int = 3) -> list[int]:
        return [self.size() for _ in range(self.randint(least_rank, most_rank))]

    def sizes(self, count: int, least: int, most: int) -> list[int]:
        return [self.randint(least, most) for _ in range(count)]

    def broadcastable(self, shape: Shape) -> list[int]:
        tail = shape[self.randint(0, len(shape)) :] if self.flag() else shape
        return [self.one(size, size, 1) for size in tail]

    def axis(self, shape: Shape) -> int:
        return self.randint(-len(shape), max(len(shape) - 1, 0))

    def between(self, low: float, high: float, shape: Shape = (), dtype: Any = tf.float32) -> Any:
        """An array whose elements, or their two parts, are in [low, high)."""
        values = self.numpy.uniform(low, high, shape)
        if dtype.is_complex:
            values = values + 1j * self.numpy.uniform(low, high, shape)
        elif not dtype.is_floating:
            values = np.floor(values)
        return array(values, dtype)

    def below(self, end: int, shape: Shape = (), dtype: Any = tf.int32) -> Any:
        return self.between(0, end, shape, dtype)

    def tensor(self, shape: Shape, dtype: Any = tf.float32) -> Any:
        if dtype == tf.string:
            return self.strings(shape, self.text)
        if dtype.is_bool:
            return self.below(2, shape, dtype)
        if dtype.is_integer:
            return self.between(0 if dtype.is_unsigned else -6, 7, shape, dtype)
        return self.between(-2, 2, shape, dtype)

    def any(self, types: Sequence[Any], least_rank: int = 0, most_rank: int = 3) -> Any:
        return self.tensor(self.shape(least_rank, most_rank), self.choice(types))

    def like(self, model: Any, shape: Shape | None = None) -> Any:
        return self.tensor(model.shape if shape is None else shape, tf.as_dtype(model.dtype))

    def text(self) -> str:
        return self.one("", " ").join(self.choices(WORDS, k=self.randint(0, 4)))

    def strings(self, shape: Shape, make: Callable[[], str | bytes]) -> Any:
        made = [make() for _ in range(int(np.prod(shape)))]
        return array([s.encode() if isinstance(s, str) else s for s in made], tf.string).reshape(
            shape
        )

    def splits(self, rows: int, dtype: Any = tf.int64) -> Any:
        return array(np.cumsum([0, *self.sizes(rows, 0, 3)]), dtype)

    def sparse(self, shape: Shape, dtype: Any = tf.float32) -> tuple[Any, Any, Any]:
        """Indices in row order, values, and the shape."""
        indices = np.argwhere(self.numpy.random(shape) < 0.5).astype(np.int64)
        return indices, self.tensor([len(indices)], dtype), array(shape, tf.int64)

    def cells(self, x: Any) -> tuple[Any, Any]:
        """Distinct indices into the leading axes, and updates for them."""
        depth = self.randint(1, x.ndim)
        indices = self.numpy.permutation(self.sparse(x.shape[:depth])[0])
        return array(indices, self.choice(INDICES)), self.like(x, [len(indices), *x.shape[depth:]])


def array(values: Any, dtype: Any = tf.int32) -> Any:
    return np.array(values).astype(dtype.as_numpy_dtype) if dtype != tf.string else objects(values)


def objects(values: Any) -> Any:
    return np.array(values, dtype=object)


def scalar(value: float) -> Any:
    return array(value, tf.float32)


class Builder:
    """Adds one op to the default graph. Its arrays become inputs, and the rest are attrs.

    If `spoils` is set, one of the inputs is damaged first.
    """

    def __init__(self, name: str, dice: Dice, spoils: bool) -> None:
        self.name, self.dice, self.spoils = name, dice, spoils
        self.shapes_known = not spoils and dice.flag()
        self.inputs: list[Any] = []

    def __call__(self, *args: Any, **attrs: Any) -> Any:
        function = getattr(tf.raw_ops, self.name)
        given = dict(zip(inspect.signature(function).parameters, args, strict=False)) | attrs
        arrays = [name for name, value in given.items() if isinstance(value, np.ndarray)]
        if self.spoils and arrays:
            victim = self.dice.choice(arrays)
            given[victim] = spoiled(given[victim], self.dice)
        return function(**{name: self.input(value) for name, value in given.items()})

    def input(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.input(each) for each in value]
        if not isinstance(value, np.ndarray):
            return value
        constant = tf.constant(value, tf.as_dtype(value.dtype))
        shape = value.shape if self.shapes_known else None
        self.inputs.append(tf.placeholder_with_default(constant, shape, "x"))
        return self.inputs[-1]


def spoiled(value: Any, dice: Dice) -> Any:
    """The array with another rank, another size, or an integer out of its range."""
    how = dice.randrange(4)
    if how == 0 and value.size and value.dtype.kind == "i":
        value = value.copy()
        value.flat[dice.randrange(value.size)] = dice.one(-1, -9, 0, 9, 100)
        return value
    if how == 1 or value.ndim == 0:
        return np.stack([value, value])
    axis = dice.randrange(value.ndim)
    if how == 2:
        return np.concatenate([value, value], axis)
    return value.take(range(value.shape[axis] // 2), axis)


@dataclass(frozen=True)
class Recipe:
    make: Callable[[Dice, Builder], Any]  # Gives a tensor, or a sequence of them.
    differentiable: bool


RECIPES: dict[str, Recipe] = {}


def recipe(ops: str, differentiable: bool = True) -> Callable[[Callable[..., Any]], None]:
    """Says that the function makes a random use of each of the ops named."""

    def record(make: Callable[..., Any]) -> None:
        RECIPES.update({op: Recipe(make, differentiable) for op in ops.split()})

    return record
