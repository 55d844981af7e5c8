/// The result is computed in tiles that fit the vector registers. Elements of `a` are broadcast
/// from where they lie. `b` is read in panels one tile wide, which are copied ("packed") only if
/// they cannot be read as vectors, or are scattered and will be read often.

#include "kernels/product.h"

#include <algorithm>
#include <array>
#include <concepts>
#include <utility>

#include "kernels/element_functions.h"
#include "kernels/loops.h"
#include "kernels/packets.h"

namespace sluice {
namespace {

/// A tile's sums, one row of its panel and one element of `a` must fit the registers together.
constexpr int tile_rows = vector_registers >= 32 ? 8 : 4;
constexpr int tile_packets = 3;
/// A single row needs a wider tile, to have enough sums under way at once.
constexpr int row_packets = 8;
constexpr std::int64_t panel_depth = 256;

template <class T>
constexpr std::int64_t panel_width = (tile_packets * lanes_of<T>);

/// The part of a product that starts at that row and column of the result.
template <class T>
Product<T> part_of(Product<T> whole, std::int64_t row, std::int64_t rows, std::int64_t column,
                   std::int64_t columns) {
  whole.rows = std::min(rows, whole.rows - row);
  whole.columns = std::min(columns, whole.columns - column);
  whole.a = whole.a.from(row, 0);
  whole.b = whole.b.from(0, column);
  whole.out += row * whole.out_stride + column;
  return whole;
}

/// Computes `height` rows, from `row` on, of a product that is `width` packets wide.
template <class T, int height, int width>
void multiply_tile(const Product<T>& product, std::int64_t row) {
  using P = Packet<T>;
  constexpr std::int64_t lanes = lanes_of<T>;
  const MatrixView<T> a = product.a.from(row, 0);
  const MatrixView<T> b = product.b;
  const std::int64_t out_stride = product.out_stride;
  T* const out = product.out + row * out_stride;

  // NOLINTNEXTLINE(*-avoid-c-arrays): a template argument would lose the packet's attributes.
  P sums[height * width];
#pragma GCC unroll 32
  for (int i = 0; i < height * width; ++i) {
    const T* start = out + i / width * out_stride + i % width * lanes;
    sums[i] = product.accumulates ? simd::ploadu<P>(start) : simd::pset1<P>(0);
  }
  for (std::int64_t k = 0; k < product.depth; ++k) {
#pragma GCC unroll 32
    for (int i = 0; i < height * width; ++i) {
      sums[i] =
          simd::pmadd(simd::pset1<P>(a.at(i / width, k)),
                      simd::ploadu<P>(b.data + k * b.row_stride + i % width * lanes), sums[i]);
    }
  }
#pragma GCC unroll 32
  for (int i = 0; i < height * width; ++i) {
    simd::pstoreu(out + i / width * out_stride + i % width * lanes, sums[i]);
  }
}

template <class T, int width, int height = tile_rows>
void multiply_tiles(const Product<T>& panel, std::int64_t row = 0) {
  for (; row + height <= panel.rows; row += height) multiply_tile<T, height, width>(panel, row);
  if constexpr (height > 1) multiply_tiles<T, width, height / 2>(panel, row);
}

/// For a panel whose rows, in `b` and in the result, can be read as whole packets.
template <class T>
void multiply_whole_packets(const Product<T>& panel) {
  static_assert(tile_packets == 3);
  if (panel.columns > 2 * lanes_of<T>) return multiply_tiles<T, 3>(panel);
  if (panel.columns > lanes_of<T>) return multiply_tiles<T, 2>(panel);
  multiply_tiles<T, 1>(panel);
}

/// For a packed panel whose last packet would overrun the rows of the result.
template <class T>
void multiply_ragged(const Product<T>& panel) {
  constexpr std::int64_t width = panel_width<T>;
  std::array<T, tile_rows* width> tile = {};
  for (std::int64_t first = 0; first < panel.rows; first += tile_rows) {
    Product<T> part = part_of(panel, first, tile_rows, 0, width);
    T* const out = std::exchange(part.out, tile.data());
    part.out_stride = width;
    for (std::int64_t row = 0; panel.accumulates && row < part.rows; ++row) {
      std::copy_n(out + row * panel.out_stride, panel.columns, &tile[row * width]);
    }
    multiply_whole_packets(part);
    for (std::int64_t row = 0; row < part.rows; ++row) {
      std::copy_n(&tile[row * width], panel.columns, out + row * panel.out_stride);
    }
  }
}

/// Packs a square of one packet's side, whose columns are contiguous.
template <class T>
void pack_transposed(const MatrixView<T>& square, T* packed) {
  PacketSquare<T> block;
#pragma GCC unroll 16
  for (int i = 0; i < lanes_of<T>; ++i) block.packet[i] = simd::ploadu<Packet<T>>(&square.at(0, i));
  simd::ptranspose(block);
#pragma GCC unroll 16
  for (int i = 0; i < lanes_of<T>; ++i) simd::pstoreu(packed + i * panel_width<T>, block.packet[i]);
}

/// Copies a panel of `b` into rows of panel_width elements, filling the last packet with zeros.
template <class T>
void pack(const MatrixView<T>& b, std::int64_t depth, std::int64_t columns, T* packed) {
  constexpr std::int64_t lanes = lanes_of<T>;
  constexpr std::int64_t width = panel_width<T>;
  const std::int64_t whole = columns / lanes * lanes;
  std::int64_t rows_done = 0;  // In the columns that make whole packets.
  if (b.column_stride == 1) {
    for (; rows_done < depth; ++rows_done) {
      for (std::int64_t j = 0; j < whole; j += lanes) {
        simd::pstoreu(packed + rows_done * width + j, simd::ploadu<Packet<T>>(&b.at(rows_done, j)));
      }
    }
  } else if (b.row_stride == 1) {
    rows_done = depth / lanes * lanes;
    for (std::int64_t j = 0; j < whole; j += lanes) {
      for (std::int64_t k = 0; k < rows_done; k += lanes) {
        pack_transposed(b.from(k, j), packed + k * width + j);
      }
    }
  }
  for (std::int64_t k = whole < columns ? 0 : rows_done; k < depth; ++k) {
    T* row = packed + k * width;
    if (whole < columns) simd::pstoreu(row + whole, simd::pset1<Packet<T>>(0));
    for (std::int64_t j = k < rows_done ? whole : 0; j < columns; ++j) row[j] = b.at(k, j);
  }
}

template <class T>
void multiply_panel(Product<T> panel) {
  // Rows that lie further apart than this crowd into a few sets of the cache.
  constexpr std::int64_t near_bytes = 512;
  const bool is_ragged = panel.columns % lanes_of<T> != 0;
  const bool is_scattered = panel.b.row_stride * std::int64_t{sizeof(T)} > near_bytes;
  if (!is_ragged && panel.b.column_stride == 1 && (!is_scattered || panel.rows <= tile_rows)) {
    return multiply_whole_packets(panel);
  }
  alignas(64) std::array<T, panel_depth * panel_width<T>> packed;
  const MatrixView<T> a = panel.a;
  const MatrixView<T> b = std::exchange(panel.b, {packed.data(), panel_width<T>});
  const std::int64_t depth = panel.depth;
  for (std::int64_t k = 0; k < depth; k += panel_depth) {
    panel.a = a.from(0, k);
    panel.depth = std::min(panel_depth, depth - k);
    pack(b.from(k, 0), panel.depth, panel.columns, packed.data());
    is_ragged ? multiply_ragged(panel) : multiply_whole_packets(panel);
    panel.accumulates = true;
  }
}

template <class T>
T dot(const T* x, const T* y, std::int64_t count) {
  using P = Packet<T>;
  constexpr std::int64_t lanes = lanes_of<T>;
  const auto add_product = [&](std::int64_t i, P sum) {
    return simd::pmadd(simd::ploadu<P>(x + i), simd::ploadu<P>(y + i), sum);
  };
  P even = simd::pset1<P>(0);
  P odd = even;
  std::int64_t i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    even = add_product(i, even);
    odd = add_product(i + lanes, odd);
  }
  if (i + lanes <= count) even = add_product(std::exchange(i, i + lanes), even);
  T sum = simd::predux(simd::padd(even, odd));
  for (; i < count; ++i) sum += x[i] * y[i];
  return sum;
}

/// Computes the elements one at a time, as element(row, column).
template <class T, class F>
void multiply_by_elements(const Product<T>& product, F element) {
  for (std::int64_t row = 0; row < product.rows; ++row) {
    T* out = product.out + row * product.out_stride;
    for (std::int64_t column = 0; column < product.columns; ++column) {
      out[column] = plus(product.accumulates ? out[column] : T{0}, element(row, column));
    }
  }
}

template <std::floating_point T>
void multiply(const Product<T>& product) {
  const MatrixView<T>& a = product.a;
  const MatrixView<T>& b = product.b;
  if (std::min(product.rows, product.columns) == 1 && a.column_stride == 1 && b.row_stride == 1) {
    return multiply_by_elements(product, [&](std::int64_t row, std::int64_t column) {
      return dot(&a.at(row, 0), &b.at(0, column), product.depth);
    });
  }
  std::int64_t column = 0;
  if (product.rows == 1 && b.column_stride == 1) {
    constexpr std::int64_t width = row_packets * lanes_of<T>;
    for (; column + width <= product.columns; column += width) {
      multiply_tile<T, 1, row_packets>(part_of(product, 0, 1, column, width), 0);
    }
  }
  for (; column < product.columns; column += panel_width<T>) {
    multiply_panel(part_of(product, 0, product.rows, column, panel_width<T>));
  }
}

template <std::integral T>
void multiply(const Product<T>& product) {
  multiply_by_elements(product, [&](std::int64_t row, std::int64_t column) {
    T sum = 0;
    for (std::int64_t k = 0; k < product.depth; ++k) {
      sum = plus(sum, times(product.a.at(row, k), product.b.at(k, column)));
    }
    return sum;
  });
}

}  // namespace

template <class T>
std::int64_t Product<T>::cost() const {
  // With few rows, the time goes in reading `b`.
  const double steps = static_cast<double>(std::max<std::int64_t>(rows, 4)) *
                       static_cast<double>(depth) * static_cast<double>(columns);
  return static_cast<std::int64_t>(std::min(steps / 16, 1e18)) + 1;
}

template <class T>
void Product<T>::compute() const {
  multiply(*this);
}

template <class T>
void Product<T>::compute(const KernelCall& call) const {
  if (cost() <= piece_cost) return compute();
  // Pieces of rows each pack all of `b`, so they must be tall. Both sizes are whole tiles on every
  // machine, and keep the pieces off each other's cache lines.
  const bool splits_rows = rows > 4 * columns;
  const std::int64_t unit = splits_rows ? 128 : 96;
  const std::int64_t units = divide_up(splits_rows ? rows : columns, unit);
  for_each_range(call, units, cost() / units, [&](std::int64_t first, std::int64_t last) {
    const std::int64_t length = (last - first) * unit;
    multiply(splits_rows ? part_of(*this, first * unit, length, 0, columns)
                         : part_of(*this, 0, rows, first * unit, length));
  });
}

template struct Product<float>;
template struct Product<double>;
template struct Product<std::int32_t>;
template struct Product<std::int64_t>;

}  // namespace sluice
