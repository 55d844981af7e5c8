/// Ops that move blocks of an image's pixels into the batch or the channels, and back. Each is a
/// reshape, a transpose and a reshape.

#include "core/graph/graph_data.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// A tensor is seen with the shape `split`, whose axes are put in `order` and merged into `result`.
/// Sizes may be unknown.
struct BlockShuffle {
  Shape split, order, result;

  Tensor of(const KernelCall& call, const Tensor& input) const {
    return read_region(call, input, reordered_region(split, order), result);
  }
};

std::int64_t whole_blocks(std::int64_t size, std::int64_t block) {
  if (size > 0 && size % block != 0)
    throw error("an axis of size {} is not a whole number of blocks of {}", size, block);
  return size < 0 ? unknown_size : size / block;
}

// Between space and depth.

struct DepthBlocks {
  explicit DepthBlocks(const Node& node)
      : block(read_bounded(node, "block_size", 2)),
        is_channels_first(read_choice(node, "data_format", {"NHWC", "NCHW"}) == 1),
        is_to_depth(node.op() == "SpaceToDepth") {}

  BlockShuffle shuffle(const Shape& images) const {
    if (images.rank() != 4)
      throw error("images must have 4 axes, but have the shape {}", PartialShape(images));
    const int rows = is_channels_first ? 2 : 1;
    const std::int64_t channels = images[is_channels_first ? 1 : 3];
    return is_to_depth ? to_depth(images[0], images[rows], images[rows + 1], channels)
                       : to_space(images[0], images[rows], images[rows + 1], channels);
  }

  BlockShuffle to_depth(std::int64_t n, std::int64_t height, std::int64_t width,
                        std::int64_t c) const {
    const std::int64_t h = whole_blocks(height, block);
    const std::int64_t w = whole_blocks(width, block);
    const std::int64_t depth = multiply_sizes(c, block * block);
    if (is_channels_first)
      return {{n, c, h, block, w, block}, {0, 3, 5, 1, 2, 4}, {n, depth, h, w}};
    return {{n, h, block, w, block, c}, {0, 1, 3, 2, 4, 5}, {n, h, w, depth}};
  }

  BlockShuffle to_space(std::int64_t n, std::int64_t h, std::int64_t w, std::int64_t depth) const {
    const std::int64_t height = multiply_sizes(h, block);
    const std::int64_t width = multiply_sizes(w, block);
    const std::int64_t c = whole_blocks(depth, block * block);
    if (is_channels_first)
      return {{n, block, block, c, h, w}, {0, 3, 4, 1, 5, 2}, {n, c, height, width}};
    return {{n, h, w, block, block, c}, {0, 1, 3, 2, 4, 5}, {n, height, width, c}};
  }

  std::int64_t block;
  bool is_channels_first, is_to_depth;
};

PartialShape depth_blocks_shape(const Node& node) {
  const PartialShape& images = node.input(0).shape();
  return DepthBlocks(node)
      .shuffle((images.has_rank() ? images : PartialShape::of_rank(4)).sizes())
      .result;
}

Tensor shuffle_depth_blocks(KernelCall& call, const DepthBlocks& blocks) {
  return blocks.shuffle(call.input(0).shape()).of(call, call.input(0));
}

// Between space and the batch.

/// The blocks' sizes along the axes after the first, and the paddings or crops of those axes.
struct BatchBlocks {
  BatchBlocks(const Shape& block_sizes, const Tensor& margins, const Shape& input)
      : blocks(block_sizes) {
    expect_shape(margins, {blocks.rank(), 2}, "the paddings or crops");
    if (input.rank() <= blocks.rank()) {
      throw error("the shape {} has too few axes for blocks of {}", PartialShape(input), blocks);
    }
    for (int i = 0; i < blocks.rank(); ++i) {
      before.push_back(integer_at(margins, 2 * std::int64_t{i}));
      after.push_back(integer_at(margins, 2 * std::int64_t{i} + 1));
      if (blocks[i] < 1 || before[i] < 0 || after[i] < 0) {
        throw error("blocks of {} cannot have the paddings or crops {}", blocks,
                    to_string(margins));
      }
    }
  }

  Shape padded(Shape shape) const {
    for (int i = 0; i < blocks.rank(); ++i)
      shape[i + 1] = add_sizes(shape[i + 1], add_sizes(before[i], after[i]));
    return shape;
  }

  Shape cropped(Shape shape) const {
    for (int i = 0; i < blocks.rank(); ++i) {
      if (shape[i + 1] < 0) continue;
      shape[i + 1] -= add_sizes(before[i], after[i]);
      if (shape[i + 1] < 0) throw error("the crops of axis {} are longer than it is", i + 1);
    }
    return shape;
  }

  /// What lies between the margins.
  StridedRegion inside(const Shape& outer) const {
    StridedRegion region = StridedRegion::whole(outer);
    const Shape inner = cropped(outer);
    for (int i = 0; i < blocks.rank(); ++i) region.narrow(i + 1, before[i], inner[i + 1]);
    return region;
  }

  /// [batch, rows, block, ...] becomes [block, ..., batch, rows, ...].
  BlockShuffle to_batch(const Shape& shape) const {
    const int count = blocks.rank();
    BlockShuffle shuffle = {{shape[0]}, {}, shape};
    for (int i = 0; i < count; ++i) {
      shuffle.result[i + 1] = whole_blocks(shape[i + 1], blocks[i]);
      shuffle.split = join_shapes(shuffle.split, {shuffle.result[i + 1], blocks[i]});
      shuffle.order.push_back(2 * i + 2);
    }
    shuffle.order.push_back(0);
    for (int i = 0; i < count; ++i) shuffle.order.push_back(2 * i + 1);
    shuffle.order.push_back(2 * count + 1);
    shuffle.split.push_back(count_in(shape, count + 1));
    shuffle.result[0] = multiply_sizes(shape[0], count_in(blocks));
    return shuffle;
  }

  BlockShuffle to_space(const Shape& shape) const {
    const int count = blocks.rank();
    BlockShuffle shuffle = {blocks, {count}, shape};
    shuffle.result[0] = whole_blocks(shape[0], count_in(blocks));
    shuffle.split.push_back(shuffle.result[0]);
    for (int i = 0; i < count; ++i) {
      shuffle.split.push_back(shape[i + 1]);
      shuffle.order = join_shapes(shuffle.order, {count + 1 + i, i});
      shuffle.result[i + 1] = multiply_sizes(shape[i + 1], blocks[i]);
    }
    shuffle.order.push_back(2 * count + 1);
    shuffle.split.push_back(count_in(shape, count + 1));
    return shuffle;
  }

  Shape blocks, before, after;
};

Tensor space_to_batch(const KernelCall& call, const BatchBlocks& blocks) {
  Tensor input = call.input(0);
  if (const Shape shape = blocks.padded(input.shape()); shape != input.shape()) {
    input = allocate_zeros(call, input.dtype(), shape);
    write_region(input, blocks.inside(shape), call.input(0));
  }
  return blocks.to_batch(input.shape()).of(call, input);
}

Tensor batch_to_space(const KernelCall& call, const BatchBlocks& blocks) {
  const Tensor whole = blocks.to_space(call.input(0).shape()).of(call, call.input(0));
  const StridedRegion inside = blocks.inside(whole.shape());
  return read_region(call, whole, inside, inside.sizes);
}

/// The older ops have square blocks, whose size is an attr.
std::optional<Shape> fixed_blocks_of(const Node& node) {
  if (node.inputs().size() > 2) return constant_integers(node, 1);
  const std::int64_t side = read_bounded(node, "block_size", 2);
  return Shape{side, side};
}

OpDef batch_blocks_op(OpDef op, bool is_to_batch) {
  op.outputs = {"output: T"};
  op.shape = [is_to_batch](const Node& node) -> PartialShape {
    const PartialShape& input = node.input(0).shape();
    const std::optional<Shape> sizes = fixed_blocks_of(node);
    const Tensor* margins = constant_value(node.inputs().back());
    if (!sizes || margins == nullptr || !input.has_rank()) return first_input_rank(node);
    const BatchBlocks blocks(*sizes, *margins, input.sizes());
    return is_to_batch ? blocks.to_batch(blocks.padded(input.sizes())).result
                       : blocks.cropped(blocks.to_space(input.sizes()).result);
  };
  op.kernel = [is_to_batch](const Node& node) {
    return [is_to_batch, fixed = fixed_blocks_of(node).value_or(Shape{})](KernelCall& call) {
      const int last = call.input_count() - 1;
      const BatchBlocks blocks(last == 1 ? fixed : read_integers(call.input(1), "block_shape"),
                               call.input(last), call.input(0).shape());
      return is_to_batch ? space_to_batch(call, blocks) : batch_to_space(call, blocks);
    };
  };
  return op;
}

}  // namespace

void add_block_ops(OpRegistry& ops) {
  for (const char* name : {"SpaceToDepth", "DepthToSpace"}) {
    ops.add({.name = name,
             .inputs = {"input: T"},
             .outputs = {"output: T"},
             .defaults = {{"data_format", "NHWC"}},
             .shape = depth_blocks_shape,
             .kernel = with_settings<DepthBlocks, shuffle_depth_blocks>()});
  }
  const DType int32 = DType::int32;
  ops.add(batch_blocks_op({.name = "SpaceToBatch",
                           .inputs = {"input: T", "paddings: Tpaddings"},
                           .defaults = {{"Tpaddings", int32}}},
                          true));
  ops.add(batch_blocks_op({.name = "BatchToSpace",
                           .inputs = {"input: T", "crops: Tidx"},
                           .defaults = {{"Tidx", int32}}},
                          false));
  ops.add(
      batch_blocks_op({.name = "SpaceToBatchND",
                       .inputs = {"input: T", "block_shape: Tblock_shape", "paddings: Tpaddings"},
                       .defaults = {{"Tblock_shape", int32}, {"Tpaddings", int32}}},
                      true));
  ops.add(batch_blocks_op({.name = "BatchToSpaceND",
                           .inputs = {"input: T", "block_shape: Tblock_shape", "crops: Tcrops"},
                           .defaults = {{"Tblock_shape", int32}, {"Tcrops", int32}}},
                          false));
}

}  // namespace sluice
