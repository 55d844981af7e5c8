/// Eigen's own product is not used, because it is slower. With g++ -O2 and AVX-512, in float32, it
/// took 1.1 times as long for [1, 256] x [256, 1024], 1.8 times for [8, 32] x [32, 32], 1.4 times
/// for [32, 64] x [64, 64] and 1.3 times for [512, 512] x [512, 512]. Its order of summation also
/// depends on the sizes of the caches, and its public API cannot keep an operand packed.
///
/// The result is computed in tiles that fit the vector registers. Elements of `a` are broadcast
/// from where they lie. `b` is read in panels one tile wide, which are copied ("packed") only if
/// they cannot be read as vectors, or are scattered or deep and will be read often.

#include "kernels/simd/gemm.h"

#include <algorithm>
#include <array>
#include <concepts>
#include <type_traits>
#include <utility>

#include "core/ir/primitives.h"
#include "core/support/ranges.h"
#include "kernels/simd/multiply_add.h"
#include "kernels/simd/packets.h"

namespace sluice {
namespace {

/// A tile's sums, one row of its panel and one element of `a` must fit the registers together.
constexpr int tile_rows = vector_registers >= 32 ? 8 : 4;
constexpr int tile_packets = 3;
/// A single row needs a wider tile, to have enough sums under way at once.
constexpr int row_packets = 8;

template <class T>
constexpr std::int64_t panel_width = (tile_packets * lanes_of<T>);

/// The part of a product that starts at that row and column of the result.
template <class T>
Gemm<T> part_of(const Gemm<T>& whole, std::int64_t row, std::int64_t rows, std::int64_t column,
                std::int64_t columns) {
  return {.rows = std::min(rows, whole.rows - row),
          .depth = whole.depth,
          .columns = std::min(columns, whole.columns - column),
          .a = whole.a.from(row, 0),
          .b = whole.b.from(0, column),
          .out = whole.out + row * whole.out_stride + column,
          .out_stride = whole.out_stride,
          .mode = whole.mode,
          .packed_b = whole.packed_b != nullptr ? whole.packed_b + column * whole.depth : nullptr};
}

/// Computes `height` rows, from `row` on, of a panel that `width` packets cover. The last packet
/// ends where the panel does; if it overlaps the one before, both compute the same sums there.
template <class T, int height, int width>
void multiply_tile(const Gemm<T>& product, std::int64_t row) {
  using P = Packet<T>;
  constexpr std::int64_t lanes = lanes_of<T>;
  const MatrixView<T> a = product.a.from(row, 0);
  const MatrixView<T> b = product.b;
  const std::int64_t out_stride = product.out_stride;
  T* const out = product.out + row * out_stride;
  const std::int64_t last = product.columns - lanes;
  const auto column = [last](int i) { return i % width == width - 1 ? last : i % width * lanes; };

  // NOLINTNEXTLINE(*-avoid-c-arrays): a template argument would lose the packet's attributes.
  P sums[height * width];
#pragma GCC unroll 32
  for (int i = 0; i < height * width; ++i) {
    const T* start = out + i / width * out_stride + column(i);
    sums[i] = product.mode == GemmMode::accumulate ? simd::ploadu<P>(start) : simd::pset1<P>(0);
  }
  for (std::int64_t k = 0; k < product.depth; ++k) {
    P b_row[width];  // NOLINT(*-avoid-c-arrays)
#pragma GCC unroll 32
    for (int i = 0; i < width; ++i) {
      b_row[i] = simd::ploadu<P>(b.data + k * b.row_stride + column(i));
      if constexpr (height > 1) keep_in_register(b_row[i]);
    }
#pragma GCC unroll 32
    for (int i = 0; i < height * width; ++i) {
      sums[i] = simd::pmadd(simd::pset1<P>(a.at(i / width, k)), b_row[i % width], sums[i]);
    }
  }
  if (product.mode == GemmMode::add_at_end) {
#pragma GCC unroll 32
    for (int i = 0; i < height * width; ++i) {
      sums[i] = simd::padd(sums[i], simd::ploadu<P>(out + i / width * out_stride + column(i)));
    }
  }
#pragma GCC unroll 32
  for (int i = 0; i < height * width; ++i) {
    simd::pstoreu(out + i / width * out_stride + column(i), sums[i]);
  }
}

template <class T, int width, int height = tile_rows>
void multiply_tiles(const Gemm<T>& panel, std::int64_t row = 0) {
  for (; row + height <= panel.rows; row += height) multiply_tile<T, height, width>(panel, row);
  if constexpr (height > 1) multiply_tiles<T, width, height / 2>(panel, row);
}

/// For a panel at least one packet wide, whose rows in `b` are contiguous.
template <class T, int width = row_packets>
void multiply_by_packets(const Gemm<T>& panel) {
  if constexpr (width > 1) {
    if (panel.columns <= (width - 1) * lanes_of<T>) return multiply_by_packets<T, width - 1>(panel);
  }
  multiply_tiles<T, width, (width <= tile_packets ? tile_rows : 1)>(panel);
}

/// For a packed panel less than one packet wide, which would overrun the rows of the result.
template <class T>
void multiply_narrow(const Gemm<T>& panel) {
  constexpr std::int64_t lanes = lanes_of<T>;
  std::array<T, tile_rows* lanes> tile = {};
  for (std::int64_t first = 0; first < panel.rows; first += tile_rows) {
    Gemm<T> part = part_of(panel, first, tile_rows, 0, lanes);
    T* const out = std::exchange(part.out, tile.data());
    part.columns = part.out_stride = lanes;
    for (std::int64_t row = 0; panel.mode != GemmMode::overwrite && row < part.rows; ++row) {
      std::copy_n(out + row * panel.out_stride, panel.columns, &tile[row * lanes]);
    }
    multiply_tiles<T, 1>(part);
    for (std::int64_t row = 0; row < part.rows; ++row) {
      std::copy_n(&tile[row * lanes], panel.columns, out + row * panel.out_stride);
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

/// Packs the first rows of a panel by whole packets, and returns how many that was.
template <class T>
std::int64_t pack_by_packets(const MatrixView<T>& b, std::int64_t depth, std::int64_t columns,
                             T* packed) {
  constexpr std::int64_t lanes = lanes_of<T>;
  const std::int64_t last = std::max<std::int64_t>(columns - lanes, 0);
  if (b.column_stride == 1) {
    // A narrow row is read with what follows it, which the last rows lack.
    const std::int64_t rows =
        columns < lanes ? depth - divide_up(lanes - columns, b.row_stride) : depth;
    for (std::int64_t k = 0; k < rows; ++k) {
      for (std::int64_t next = 0; next < columns; next += lanes) {
        const std::int64_t j = std::min(next, last);
        simd::pstoreu(packed + k * panel_width<T> + j, simd::ploadu<Packet<T>>(&b.at(k, j)));
      }
    }
    return std::max<std::int64_t>(rows, 0);
  }
  if (b.row_stride != 1 || std::min(depth, columns) < lanes) return 0;
  for (std::int64_t next = 0; next < columns; next += lanes) {
    for (std::int64_t next_row = 0; next_row < depth; next_row += lanes) {
      const std::int64_t k = std::min(next_row, depth - lanes);
      const std::int64_t j = std::min(next, last);
      pack_transposed(b.from(k, j), packed + k * panel_width<T> + j);
    }
  }
  return depth;
}

/// Copies a panel of `b` into rows of panel_width elements, and fills at least a packet of each.
template <class T>
void pack(const MatrixView<T>& b, std::int64_t depth, std::int64_t columns, T* packed) {
  for (std::int64_t k = pack_by_packets(b, depth, columns, packed); k < depth; ++k) {
    T* row = packed + k * panel_width<T>;
    simd::pstoreu(row, simd::pset1<Packet<T>>(0));
    for (std::int64_t j = 0; j < columns; ++j) row[j] = b.at(k, j);
  }
}

template <class T>
void multiply_packed(Gemm<T> panel) {
  alignas(64) std::array<T, panel_depth * panel_width<T>> packed;
  const MatrixView<T> a = panel.a;
  const MatrixView<T> b = std::exchange(panel.b, {packed.data(), panel_width<T>});
  const std::int64_t depth = panel.depth;
  for (std::int64_t k = 0; k < depth; k += panel_depth) {
    panel.a = a.from(0, k);
    panel.depth = std::min(panel_depth, depth - k);
    pack(b.from(k, 0), panel.depth, panel.columns, packed.data());
    panel.columns < lanes_of<T> ? multiply_narrow(panel) : multiply_by_packets(panel);
    panel.mode = GemmMode::accumulate;
  }
}

template <class T>
void multiply_prepacked(const Gemm<T>& product) {
  for (std::int64_t column = 0; column < product.columns; column += panel_width<T>) {
    Gemm<T> panel = part_of(product, 0, product.rows, column, panel_width<T>);
    panel.b = {panel.packed_b, panel_width<T>};
    panel.columns < lanes_of<T> ? multiply_narrow(panel) : multiply_by_packets(panel);
  }
}

/// Adds `count` rows of `b`, from row k on, each times its element of `a`, to a single row.
template <class T, int count>
void add_scaled_rows(const Gemm<T>& product, std::int64_t k) {
  using P = Packet<T>;
  const MatrixView<T> b = product.b.from(k, 0);
  T* const out = product.out;
  P scales[count];  // NOLINT(*-avoid-c-arrays)
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i) scales[i] = simd::pset1<P>(product.a.at(0, k + i));
  for (std::int64_t j = 0, end = product.columns; j < end; j += lanes_of<T>) {
    P sum = simd::ploadu<P>(out + j);
#pragma GCC unroll 8
    for (int i = 0; i < count; ++i) {
      sum = simd::pmadd(scales[i], simd::ploadu<P>(b.data + i * b.row_stride + j), sum);
    }
    simd::pstoreu(out + j, sum);
  }
}

/// For one row that is too wide for a tile. All the time goes in reading `b`, which this does in
/// order. The sums are those of the tiles.
template <class T>
void multiply_wide_row(const Gemm<T>& whole) {
  constexpr std::int64_t lanes = lanes_of<T>;
  constexpr int rows_at_once = 8;
  const std::int64_t odd = whole.columns % lanes == 0 ? 0 : lanes + whole.columns % lanes;
  if (odd > 0) multiply_by_packets(part_of(whole, 0, 1, whole.columns - odd, odd));
  const Gemm<T> product = part_of(whole, 0, 1, 0, whole.columns - odd);
  if (product.mode == GemmMode::overwrite) std::fill_n(product.out, product.columns, T{0});
  std::int64_t k = 0;
  for (; k + rows_at_once <= product.depth; k += rows_at_once) {
    add_scaled_rows<T, rows_at_once>(product, k);
  }
  for (; k < product.depth; ++k) add_scaled_rows<T, 1>(product, k);
}

template <class T>
bool needs_packing(const Gemm<T>& product) {
  // Rows that lie further apart than this crowd into a few sets of the cache.
  constexpr std::int64_t near_bytes = 512;
  const bool is_scattered = product.b.row_stride * std::int64_t{sizeof(T)} > near_bytes;
  const bool overflows_cache = product.depth > 2 * panel_depth && product.rows > 4 * tile_rows;
  return product.columns < lanes_of<T> || product.b.column_stride != 1 ||
         (is_scattered && product.rows > tile_rows) || overflows_cache;
}

/// In the order of ir::ways_for().
template <class T>
T dot(const T* x, const T* y, std::int64_t count) {
  using P = Packet<T>;
  constexpr int lanes = lanes_of<T>;
  P packets[ir::most_ways / lanes];  // NOLINT(*-avoid-c-arrays)
  for (P& packet : packets) packet = simd::pset1<P>(0);
  std::int64_t next = 0;
  while (next + ir::most_ways <= count) {
#pragma GCC unroll 16
    for (P& packet : packets) {
      packet = simd::pmadd(simd::ploadu<P>(x + next), simd::ploadu<P>(y + next), packet);
      next += lanes;
    }
  }
  std::array<T, ir::most_ways> sums;
  for (int way = 0; way < ir::most_ways; way += lanes)
    simd::pstoreu(&sums[way], packets[way / lanes]);
  ir::reduce_in_order(
      ir::ways_for(count, 1), next, count,
      [&](int way, std::int64_t i) { sums[way] = multiply_add(x[i], y[i], sums[way]); },
      [&](int way, int other) { sums[way] += sums[other]; });
  return sums[0];
}

/// Computes the elements one at a time, as element(row, column).
template <class T, class F>
void multiply_by_elements(const Gemm<T>& product, F element) {
  for (std::int64_t row = 0; row < product.rows; ++row) {
    T* out = product.out + row * product.out_stride;
    for (std::int64_t column = 0; column < product.columns; ++column) {
      const auto sum = element(row, column);
      out[column] = static_cast<T>(product.mode == GemmMode::overwrite ? sum : out[column] + sum);
    }
  }
}

template <std::floating_point T>
void multiply(const Gemm<T>& product) {
  const MatrixView<T>& a = product.a;
  const MatrixView<T>& b = product.b;
  if (product.takes_dot_products()) {
    return multiply_by_elements(product, [&](std::int64_t row, std::int64_t column) {
      return dot(&a.at(row, 0), &b.at(0, column), product.depth);
    });
  }
  if (product.columns < lanes_of<T> && product.rows * product.depth <= 16 &&
      product.mode != GemmMode::accumulate) {
    return multiply_by_elements(product, [&](std::int64_t row, std::int64_t column) {
      T sum = 0;
      for (std::int64_t k = 0; k < product.depth; ++k) {
        sum = multiply_add(a.at(row, k), b.at(k, column), sum);
      }
      return sum;
    });
  }
  if (product.rows == 1 && b.column_stride == 1 && product.mode != GemmMode::add_at_end &&
      product.columns > row_packets * lanes_of<T>) {
    return multiply_wide_row(product);
  }
  if (product.packed_b != nullptr) return multiply_prepacked(product);
  const bool packs = needs_packing(product);
  const std::int64_t most = product.rows == 1 && !packs ? row_packets : tile_packets;
  // The packets are shared out evenly, so that no panel is left with only part of one.
  std::int64_t packets = divide_up(product.columns, lanes_of<T>);
  std::int64_t column = 0;
  for (std::int64_t panels = divide_up(packets, most); panels > 0; --panels) {
    const std::int64_t share = packets / panels;
    const Gemm<T> panel = part_of(product, 0, product.rows, column, share * lanes_of<T>);
    packs ? multiply_packed(panel) : multiply_by_packets(panel);
    packets -= share;
    column += panel.columns;
  }
}

template <std::integral T>
void multiply(const Gemm<T>& product) {
  multiply_by_elements(product, [&](std::int64_t row, std::int64_t column) {
    using Unsigned = std::make_unsigned_t<T>;  // So that overflow wraps round.
    Unsigned sum = 0;
    for (std::int64_t k = 0; k < product.depth; ++k) {
      sum += static_cast<Unsigned>(product.a.at(row, k)) *
             static_cast<Unsigned>(product.b.at(k, column));
    }
    return sum;
  });
}

}  // namespace

template <class T>
Shape packed_shape(std::int64_t depth, std::int64_t columns) {
  return {divide_up(columns, panel_width<T>), depth, panel_width<T>};
}

template <class T>
void pack_matrix(const MatrixView<T>& b, std::int64_t depth, std::int64_t columns, T* packed) {
  constexpr std::int64_t width = panel_width<T>;
  for (std::int64_t column = 0; column < columns; column += width) {
    pack(b.from(0, column), depth, std::min(width, columns - column), packed + column * depth);
  }
}

template <class T>
std::int64_t Gemm<T>::cost() const {
  // With few rows, the time goes in reading `b`, and more so if that overflows a cache.
  constexpr std::int64_t cached_elements = 1 << 17;
  const std::int64_t least_rows = depth * columns > cached_elements ? 48 : 4;
  const double steps = static_cast<double>(std::max(rows, least_rows)) *
                       static_cast<double>(depth) * static_cast<double>(columns);
  return static_cast<std::int64_t>(std::min(steps / 16, 1e18)) + 1;
}

template <class T>
void Gemm<T>::compute() const {
  multiply(*this);
}

template <class T>
void Gemm<T>::compute(const KernelCall& call) const {
  if (cost() <= piece_cost) return compute();
  // Pieces of rows each pack all of `b`, so they must be tall. Both sizes are whole tiles on every
  // machine, and keep the pieces off each other's cache lines.
  const bool splits_rows = rows > 4 * columns;
  const std::int64_t unit = splits_rows ? 128 : packed_b == nullptr && rows == 1 ? 64 : 96;
  const std::int64_t units = divide_up(splits_rows ? rows : columns, unit);
  for_each_range(call, units, cost() / units, [&](std::int64_t first, std::int64_t last) {
    const std::int64_t length = (last - first) * unit;
    multiply(splits_rows ? part_of(*this, first * unit, length, 0, columns)
                         : part_of(*this, 0, rows, first * unit, length));
  });
}

template Shape packed_shape<float>(std::int64_t, std::int64_t);
template Shape packed_shape<double>(std::int64_t, std::int64_t);
template void pack_matrix(const MatrixView<float>&, std::int64_t, std::int64_t, float*);
template void pack_matrix(const MatrixView<double>&, std::int64_t, std::int64_t, double*);
template struct Gemm<float>;
template struct Gemm<double>;
template struct Gemm<std::int32_t>;
template struct Gemm<std::int64_t>;

}  // namespace sluice
