/// The result of a product is computed in tiles that fit the vector registers. Elements of `a` are
/// broadcast from where they lie. `b` is read in panels one tile wide, which are copied ("packed")
/// only if they cannot be read as vectors, or are scattered or deep and will be read often.
///
/// Eigen's product is not used, because it is slower. With g++ -O2 and AVX-512, in float32, it
/// took 1.1 times as long for [1, 256] x [256, 1024], 1.8 times for [8, 32] x [32, 32], 1.4 times
/// for [32, 64] x [64, 64] and 1.3 times for [512, 512] x [512, 512]. Its order of summation also
/// depends on the sizes of the caches, and its instruction set is fixed when it is compiled.

#include "kernels/simd/gemm_tiles.h"

#include <utility>

#include "core/ir/primitives.h"
#include "core/ops/ranges.h"
#include "kernels/simd/multiply_add.h"

#define HWY_TARGET_INCLUDE "kernels/simd/gemm_tiles.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::HWY_NAMESPACE {
namespace {

/// A tile's sums, one row of its panel and one element of `a` must fit the registers together.
constexpr int tile_vectors = 3;
constexpr int tile_rows(int vectors) {
  if (vectors > tile_vectors) return 1;
  return vector_registers >= 32 ? 8 : std::min(12 / vectors, 8);
}
/// A single row needs a wider tile, to have enough sums under way at once.
constexpr int row_vectors = 8;

constexpr MultiplyAdd<HWY_NATIVE_FMA && HWY_TARGET != HWY_SCALAR> multiply_add;

/// Where the vectors of a panel of `b` lie. The last of each row ends where the panel does; if it
/// overlaps the one before, both compute the same sums there. A panel that is narrower than a
/// vector must be packed.
template <class T>
struct Panel {
  const T* data;
  std::int64_t row_stride, vector_stride, last_vector;

  static Panel in_place(const MatrixView<T>& b, std::int64_t columns) {
    return {b.data, b.row_stride, lanes_of<T>, columns - lanes_of<T>};
  }
  static Panel packed(const T* data, std::int64_t depth, std::int64_t columns) {
    const std::int64_t strip = depth * lanes_of<T>;
    return {data, lanes_of<T>, strip, (columns - 1) / lanes_of<T> * strip};
  }
};

/// The place in the result of a tile's vectors, which are numbered in row order.
template <class T, int width>
struct TileOutput {
  T* data;
  std::int64_t stride, columns;

  HWY_INLINE bool is_narrow() const { return width == 1 && columns < lanes_of<T>; }
  HWY_INLINE T* place_of(int i) const {
    const bool is_last = width > 1 && i % width == width - 1;
    return data + i / width * stride + (is_last ? columns - lanes_of<T> : i % width * lanes_of<T>);
  }
  HWY_INLINE Vector<T> get(int i) const {
    return is_narrow() ? load_first(place_of(i), columns) : load(place_of(i));
  }
  HWY_INLINE void set(int i, Vector<T> sum) const {
    is_narrow() ? store_first(sum, place_of(i), columns) : store(sum, place_of(i));
  }
};

/// Computes `height` rows, from `row` on, of a product that `width` vectors cover.
template <int height, int width, class T, template <class> class Left>
void multiply_tile(const Gemm<T, Left>& product, const Panel<T>& b, std::int64_t row) {
  const auto a_rows = row_starts<height>(product.a, row);
  const TileOutput<T, width> out{product.out + row * product.out_stride, product.out_stride,
                                 product.columns};
  std::array<Vector<T>, height * width> sums;
#pragma GCC unroll 32
  for (int i = 0; i < height * width; ++i) {
    sums[i] = product.mode == GemmMode::accumulate ? out.get(i) : hn::Zero(widest<T>);
  }
  for (std::int64_t k = 0; k < product.depth; ++k) {
    std::array<Vector<T>, width> b_row;
#pragma GCC unroll 32
    for (int i = 0; i < width; ++i) {
      const std::int64_t offset = i == width - 1 ? b.last_vector : i * b.vector_stride;
      b_row[i] = load(b.data + k * b.row_stride + offset);
      if constexpr (height > 1) keep_in_register(b_row[i]);
    }
    const std::int64_t column = product.a.column_offset(k);
#pragma GCC unroll 32
    for (int i = 0; i < height * width; ++i) {
      sums[i] =
          hn::MulAdd(hn::Set(widest<T>, a_rows[i / width][column]), b_row[i % width], sums[i]);
    }
  }
  if (product.mode == GemmMode::add_at_end) {
#pragma GCC unroll 32
    for (int i = 0; i < height * width; ++i) sums[i] = hn::Add(sums[i], out.get(i));
  }
#pragma GCC unroll 32
  for (int i = 0; i < height * width; ++i) out.set(i, sums[i]);
}

template <int width, int height = tile_rows(width), class Product, class T>
void multiply_tiles(const Product& product, const Panel<T>& b, std::int64_t row = 0) {
  for (; row + height <= product.rows; row += height) multiply_tile<height, width>(product, b, row);
  if constexpr (height > 1) {
    multiply_tiles<width, std::bit_floor(unsigned{height - 1})>(product, b, row);
  }
}

/// For a product that is one tile wide.
template <int width = row_vectors, class Product, class T>
void multiply_panel(const Product& product, const Panel<T>& b) {
  if constexpr (width > 1) {
    if (product.columns <= (width - 1) * lanes_of<T>) return multiply_panel<width - 1>(product, b);
  }
  multiply_tiles<width>(product, b);
}

/// Packs `count` columns, at most a vector of them, and fills any other lanes with zeros.
template <class T>
void pack_strip(const MatrixView<T>& b, std::int64_t depth, std::int64_t count, T* strip) {
  constexpr std::int64_t lanes = lanes_of<T>;
  if (b.column_stride == 1) {
    for (std::int64_t k = 0; k < depth; ++k) {
      store(count < lanes ? load_first(&b.at(k, 0), count) : load(&b.at(k, 0)), strip + k * lanes);
    }
  } else if (b.row_stride == 1 && std::min(depth, count) >= lanes) {
    for (std::int64_t next = 0; next < depth; next += lanes) {
      const std::int64_t k = std::min(next, depth - lanes);
      transpose_square(&b.at(k, 0), b.column_stride, strip + k * lanes, lanes);
    }
  } else {
    for (std::int64_t k = 0; k < depth; ++k) {
      store(hn::Zero(widest<T>), strip + k * lanes);
      for (std::int64_t j = 0; j < count; ++j) strip[k * lanes + j] = b.at(k, j);
    }
  }
}

template <class T>
void pack(const MatrixView<T>& b, std::int64_t depth, std::int64_t columns, T* packed) {
  const std::int64_t count = std::min(columns, lanes_of<T>);
  for (std::int64_t next = 0; next < columns; next += lanes_of<T>) {
    pack_strip(b.from(0, std::min(next, columns - count)), depth, count, packed + next * depth);
  }
}

/// As multiply_panel(), but packs the panel first, a stretch of its depth at a time.
template <class T, template <class> class Left>
void pack_and_multiply(const Gemm<T, Left>& product) {
  alignas(64) std::array<T, panel_depth * tile_vectors * lanes_of<T>> packed;
  Gemm<T, Left> stretch = product;
  for (std::int64_t k = 0; k < product.depth; k += panel_depth) {
    stretch.a = product.a.from(0, k);
    stretch.depth = std::min(panel_depth, product.depth - k);
    pack(product.b.from(k, 0), stretch.depth, product.columns, packed.data());
    multiply_panel(stretch, Panel<T>::packed(packed.data(), stretch.depth, product.columns));
    stretch.mode = GemmMode::accumulate;
  }
}

template <class T, template <class> class Left>
bool needs_packing(const Gemm<T, Left>& product) {
  // Rows that lie further apart than this crowd into a few sets of the cache.
  constexpr std::int64_t near_bytes = 512;
  constexpr std::int64_t height = tile_rows(tile_vectors);
  const bool is_scattered = product.b.row_stride * std::int64_t{sizeof(T)} > near_bytes;
  const bool overflows_cache = product.depth > 2 * panel_depth && product.rows > 4 * height;
  return product.columns < lanes_of<T> || product.b.column_stride != 1 ||
         (is_scattered && product.rows > height) || overflows_cache;
}

template <class T, template <class> class Left>
void multiply_panels(const Gemm<T, Left>& product) {
  const bool packs = product.packed_b == nullptr && needs_packing(product);
  // The vectors are shared out evenly, so that no panel is left with only part of one.
  std::int64_t vectors = divide_up(product.columns, lanes_of<T>);
  std::int64_t panels = product.rows == 1 && !packs ? divide_up(vectors, row_vectors)
                                                    : divide_up(vectors, tile_vectors);
  for (std::int64_t first = 0; panels > 0; --panels) {
    const std::int64_t share = panels == 1 ? vectors : vectors / panels;
    const Gemm<T, Left> part =
        product.columns_between(first, std::min(first + share * lanes_of<T>, product.columns));
    if (packs) {
      pack_and_multiply(part);
    } else {
      multiply_panel(part, part.packed_b != nullptr
                               ? Panel<T>::packed(part.packed_b, part.depth, part.columns)
                               : Panel<T>::in_place(part.b, part.columns));
    }
    vectors -= share;
    first += part.columns;
  }
}

/// Adds `count` rows of `b`, from row k on, each times its element of `a`, to a single row.
template <int count, class T>
void add_scaled_rows(const Gemm<T>& product, std::int64_t k) {
  const MatrixView<T> b = product.b.from(k, 0);
  T* const out = product.out;
  std::array<Vector<T>, count> scales;
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i) scales[i] = hn::Set(widest<T>, product.a.at(0, k + i));
  for (std::int64_t j = 0, end = product.columns; j < end; j += lanes_of<T>) {
    Vector<T> sum = load(out + j);
#pragma GCC unroll 8
    for (int i = 0; i < count; ++i) {
      sum = hn::MulAdd(scales[i], load(b.data + i * b.row_stride + j), sum);
    }
    store(sum, out + j);
  }
}

/// For one row that is too wide for a tile. All the time goes in reading `b`, which this does in
/// order. The sums are those of the tiles.
template <class T>
void multiply_wide_row(Gemm<T> whole) {
  constexpr std::int64_t lanes = lanes_of<T>;
  constexpr int rows_at_once = 8;
  const std::int64_t odd = whole.columns % lanes == 0 ? 0 : lanes + whole.columns % lanes;
  if (odd > 0) multiply_panels(whole.columns_between(whole.columns - odd, whole.columns));
  whole.columns -= odd;
  if (whole.mode == GemmMode::overwrite) std::fill_n(whole.out, whole.columns, T{0});
  std::int64_t k = 0;
  for (; k + rows_at_once <= whole.depth; k += rows_at_once)
    add_scaled_rows<rows_at_once>(whole, k);
  for (; k < whole.depth; ++k) add_scaled_rows<1>(whole, k);
}

/// In the order of ir::ways_for().
template <class T>
[[gnu::flatten]] T dot(const T* x, const T* y, std::int64_t count) {
  constexpr int lanes = lanes_of<T>;
  std::array<Vector<T>, ir::most_ways / lanes> vectors;
  for (Vector<T>& vector : vectors) vector = hn::Zero(widest<T>);
  std::int64_t next = 0;
  while (next + ir::most_ways <= count) {
#pragma GCC unroll 16
    for (Vector<T>& vector : vectors) {
      vector = hn::MulAdd(load(x + next), load(y + next), vector);
      next += lanes;
    }
  }
  std::array<T, ir::most_ways> sums;
  for (int way = 0; way < ir::most_ways; way += lanes) store(vectors[way / lanes], &sums[way]);
  ir::reduce_in_order(
      ir::ways_for(count, 1), next, count,
      [&](int way, std::int64_t i) { sums[way] = multiply_add(x[i], y[i], sums[way]); },
      [&](int way, int other) { sums[way] += sums[other]; });
  return sums[0];
}

/// One element of the result, in the order of the tiles.
template <class T>
T sum_in_order(const Gemm<T>& product, std::int64_t row, std::int64_t column) {
  T sum = 0;
  for (std::int64_t k = 0; k < product.depth; ++k) {
    sum = multiply_add(product.a.at(row, k), product.b.at(k, column), sum);
  }
  return sum;
}

template <class T>
void multiply_by_elements(const Gemm<T>& product) {
  for (std::int64_t row = 0; row < product.rows; ++row) {
    T* out = product.out + row * product.out_stride;
    for (std::int64_t column = 0; column < product.columns; ++column) {
      const T sum = product.takes_dot_products()
                        ? dot(&product.a.at(row, 0), &product.b.at(0, column), product.depth)
                        : sum_in_order(product, row, column);
      out[column] = product.mode == GemmMode::overwrite ? sum : out[column] + sum;
    }
  }
}

template <class T, template <class> class Left>
void multiply_by_shape(const Gemm<T, Left>& product) {
  if constexpr (std::same_as<Left<T>, MatrixView<T>>) {
    if (product.packed_b != nullptr) return multiply_panels(product);
    const bool is_tiny = product.columns < lanes_of<T> && product.rows * product.depth <= 16 &&
                         product.mode != GemmMode::accumulate;
    if (product.takes_dot_products() || is_tiny) return multiply_by_elements(product);
    if (product.rows == 1 && product.b.column_stride == 1 && product.mode != GemmMode::add_at_end &&
        product.columns > row_vectors * lanes_of<T>) {
      return multiply_wide_row(product);
    }
  }
  multiply_panels(product);
}

template <class Product>
void multiply(const Product& product) {
  multiply_by_shape(product);
}

template <class T>
std::int64_t count_lanes() {
  return lanes_of<T>;
}

}  // namespace
}  // namespace sluice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice {

template <class Product>
void multiply_in_tiles(const Product& product) {
  SLUICE_DISPATCH(multiply<Product>)(product);
}

template <class T>
void pack_matrix(const MatrixView<T>& b, std::int64_t depth, std::int64_t columns, T* packed) {
  SLUICE_DISPATCH(pack<T>)(b, depth, columns, packed);
}

template <class T>
std::int64_t vector_lanes() {
  return SLUICE_DISPATCH(count_lanes<T>)();
}

template void multiply_in_tiles(const Gemm<float>&);
template void multiply_in_tiles(const Gemm<double>&);
template void multiply_in_tiles(const Gemm<float, GatheredView>&);
template void multiply_in_tiles(const Gemm<double, GatheredView>&);
template void pack_matrix(const MatrixView<float>&, std::int64_t, std::int64_t, float*);
template void pack_matrix(const MatrixView<double>&, std::int64_t, std::int64_t, double*);
template std::int64_t vector_lanes<float>();
template std::int64_t vector_lanes<double>();

}  // namespace sluice
#endif
