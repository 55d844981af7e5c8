/// Non-maximum suppression: picking a detector's boxes from the best score down, and leaving out
/// those that overlap a picked one too much. A box is (y1, x1, y2, x2).

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/images/resampling.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// Corners come in either order.
float intersection_over_union(const float* a, const float* b) {
  float area_a = 1;
  float area_b = 1;
  float shared = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [low_a, high_a] = std::minmax(a[axis], a[axis + 2]);
    const auto [low_b, high_b] = std::minmax(b[axis], b[axis + 2]);
    area_a *= high_a - low_a;
    area_b *= high_b - low_b;
    shared *= std::max(std::min(high_a, high_b) - std::max(low_a, low_b), 0.0F);
  }
  return area_a <= 0 || area_b <= 0 ? 0 : shared / (area_a + area_b - shared);
}

struct Detection {
  std::int64_t box;
  float score;
  /// How many of the picked boxes it has been compared with.
  std::size_t compared = 0;
  std::int64_t category = 0;

  /// Tells whether it comes later.
  bool operator<(const Detection& other) const {
    return score != other.score ? score < other.score : box > other.box;
  }
};

using Detections = ScratchVector<Detection>;

struct Suppression {
  /// Picks from `count` boxes, given score_of(box) and overlap_of(box, box).
  template <class Score, class Overlap>
  Detections pick(const KernelCall& call, std::int64_t count, Score score_of,
                  Overlap overlap_of) const {
    Detections heap(call);
    for (std::int64_t box = 0; box < count; ++box) {
      if (score_of(box) > least_score) heap.push_back({box, score_of(box)});
    }
    std::make_heap(heap.begin(), heap.end());
    Detections picked(call);
    while (!heap.empty() && std::ssize(picked) < limit) {
      std::pop_heap(heap.begin(), heap.end());
      Detection& next = heap.back();
      const float former = next.score;
      const bool survives = compare_with(picked, next, overlap_of);
      if (survives && next.score != former) {
        std::push_heap(heap.begin(), heap.end());
        continue;
      }
      if (survives) picked.push_back(next);
      heap.pop_back();
    }
    return picked;
  }

  /// Tells whether a box survives those that have been picked since it was last looked at.
  template <class Overlap>
  bool compare_with(const Detections& picked, Detection& next, Overlap overlap_of) const {
    const std::size_t first = std::exchange(next.compared, picked.size());
    for (std::size_t i = picked.size(); i > first; --i) {
      const float overlap = overlap_of(next.box, picked[i - 1].box);
      if (softness > 0) next.score *= std::exp(-0.5F / softness * overlap * overlap);
      if (softness > 0 ? !(next.score > least_score) : overlap > most_overlap) return false;
    }
    return true;
  }

  std::int64_t limit;
  float most_overlap;
  float least_score = -std::numeric_limits<float>::infinity();
  /// If it is positive, an overlap lowers a box's score, by a Gaussian of this variance.
  float softness = 0;
};

float checked_overlap(double threshold) {
  const bool is_ratio = threshold >= 0 && threshold <= 1;
  if (!is_ratio) throw error("iou_threshold must be in [0, 1], but is {}", threshold);
  return static_cast<float>(threshold);
}

/// Each version of the op takes more of the settings as inputs, and some give more outputs.
void suppress_non_maxima(KernelCall& call, float given_overlap, bool pads) {
  expect_boxes(call.input(0), call.input(1), "the scores");
  Suppression rule = {
      read_count(call.input(2), "max_output_size"),
      checked_overlap(call.input_count() > 3 ? call.input(3).item<float>() : given_overlap)};
  if (call.input_count() > 4) rule.least_score = call.input(4).item<float>();
  if (call.input_count() > 5) rule.softness = call.input(5).item<float>();
  if (rule.softness < 0)
    throw error("soft_nms_sigma must not be negative, but is {}", rule.softness);
  const float* boxes = call.input(0).values<float>().data();
  const auto scores = call.input(1).values<float>();
  Detections picked = rule.pick(
      call, std::ssize(scores), [&](std::int64_t i) { return scores[i]; },
      [&](std::int64_t a, std::int64_t b) {
        return intersection_over_union(boxes + 4 * a, boxes + 4 * b);
      });
  if (call.output_count() > 1)
    call.set_output(call.output_count() - 1, static_cast<int>(picked.size()));
  if (pads) picked.resize(rule.limit, {0, 0});
  call.set_output(0, integer_vector(call, DType::int32, map_to_vector(picked, &Detection::box)));
  if (call.output_count() > 2)
    call.set_output(1, vector_of(call, map_to_vector(picked, &Detection::score)));
}

Kernel suppression_kernel(const Node& node) {
  const float overlap = node.inputs().size() > 3 ? 0 : node.attr<float>("iou_threshold");
  return [overlap, pads = node.output_count() > 1 && node.attr<bool>("pad_to_max_output_size")](
             KernelCall& call) { suppress_non_maxima(call, overlap, pads); };
}

Tensor suppress_by_overlaps(KernelCall& call) {
  expect_rank(call.input(1), 1, "the scores");
  const auto scores = call.input(1).values<float>();
  const std::int64_t count = std::ssize(scores);
  expect_shape(call.input(0), {count, count}, "the overlaps");
  const Suppression rule = {read_count(call.input(2), "max_output_size"),
                            call.input(3).item<float>(), call.input(4).item<float>()};
  const Detections picked = rule.pick(
      call, count, [&](std::int64_t i) { return scores[i]; },
      [&](std::int64_t a, std::int64_t b) { return call.input(0).values<float>()[a * count + b]; });
  return integer_vector(call, DType::int32, map_to_vector(picked, &Detection::box));
}

/// Boxes [batch, box, 1 or class, 4] and their scores [batch, box, class].
struct ClassifiedBoxes {
  explicit ClassifiedBoxes(const KernelCall& call) : boxes(call.input(0)), scores(call.input(1)) {
    expect_rank(scores, 3, "the scores");
    const Shape& shape = scores.shape();
    expect_shape(boxes,
                 {shape[0], shape[1], boxes.rank() == 4 && boxes.shape()[2] == 1 ? 1 : shape[2], 4},
                 "the boxes");
  }

  const float* box(std::int64_t image, std::int64_t index, std::int64_t category) const {
    const Shape& shape = boxes.shape();
    return static_cast<const float*>(boxes.data()) +
           4 * ((image * shape[1] + index) * shape[2] + category % shape[2]);
  }

  /// What survives in each class of one image, best first.
  Detections pick(const KernelCall& call, const Suppression& rule, std::int64_t image) const {
    const Shape& shape = scores.shape();
    const float* own = scores.values<float>().data() + image * shape[1] * shape[2];
    Detections all(call);
    for (std::int64_t category = 0; shape[1] > 0 && category < shape[2]; ++category) {
      const auto overlap = [&](std::int64_t a, std::int64_t b) {
        return intersection_over_union(box(image, a, category), box(image, b, category));
      };
      for (const Detection& found : rule.pick(
               call, shape[1], [&](std::int64_t i) { return own[i * shape[2] + category]; },
               overlap)) {
        all.push_back({.box = found.box, .score = found.score, .category = category});
      }
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const Detection& a, const Detection& b) { return a.score > b.score; });
    return all;
  }

  const Tensor &boxes, &scores;
};

void suppress_in_each_class(KernelCall& call, bool pads_per_class, bool clips) {
  const ClassifiedBoxes input(call);
  const Suppression rule = {read_count(call.input(2), "max_output_size_per_class"),
                            checked_overlap(read_real(call.input(4), "iou_threshold")),
                            call.input(5).item<float>()};
  const std::int64_t batch = input.scores.shape()[0];
  std::int64_t room = read_count(call.input(3), "max_total_size");
  if (pads_per_class) room = std::min(room, multiply_sizes(rule.limit, input.scores.shape()[2]));
  std::array<Tensor, 4> results = {allocate_zeros(call, DType::float32, {batch, room, 4}),
                                   allocate_zeros(call, DType::float32, {batch, room}),
                                   allocate_zeros(call, DType::float32, {batch, room}),
                                   call.allocate(DType::int32, {batch})};
  for (std::int64_t image = 0; image < batch; ++image) {
    const Detections picked = input.pick(call, rule, image);
    const std::int64_t count = std::min(std::ssize(picked), room);
    results[3].mutable_values<int>()[image] = static_cast<int>(count);
    for (std::int64_t i = 0; i < count; ++i) {
      const float* box = input.box(image, picked[i].box, picked[i].category);
      std::transform(box, box + 4, &results[0].mutable_values<float>()[4 * (image * room + i)],
                     [=](float edge) { return clips ? std::clamp(edge, 0.0F, 1.0F) : edge; });
      results[1].mutable_values<float>()[image * room + i] = picked[i].score;
      results[2].mutable_values<float>()[image * room + i] = static_cast<float>(picked[i].category);
    }
  }
  for (int port = 0; port < 4; ++port) call.set_output(port, std::move(results.at(port)));
}

void add_suppression_versions(OpRegistry& ops) {
  OpDef op = {.name = "NonMaxSuppression",
              .inputs = {"boxes: float32", "scores: float32", "max_output_size: int32"},
              .outputs = {"selected_indices: int32"},
              .defaults = {{"iou_threshold", 0.5}},
              .shape = shapes_by(any_vector_shape, scalar_shape),
              .kernel = suppression_kernel};
  ops.add(op);
  op.name = "NonMaxSuppressionV2";
  op.inputs = {"boxes: T", "scores: T", "max_output_size: int32", "iou_threshold: T_threshold"};
  op.defaults = {{"T", DType::float32}, {"T_threshold", DType::float32}};
  ops.add(op);
  op = with_extra_input(op, "NonMaxSuppressionV3", "score_threshold: T_threshold");
  ops.add(op);
  op.defaults.set("pad_to_max_output_size", false);
  ops.add(with_extra_output(op, "NonMaxSuppressionV4", "valid_outputs: int32"));
  ops.add({.name = "NonMaxSuppressionV5",
           .inputs = {"boxes: T", "scores: T", "max_output_size: int32", "iou_threshold: T",
                      "score_threshold: T", "soft_nms_sigma: T"},
           .outputs = {"selected_indices: int32", "selected_scores: T", "valid_outputs: int32"},
           .defaults = {{"T", DType::float32}, {"pad_to_max_output_size", false}},
           .shape = shapes_by(any_vector_shape, any_vector_shape, scalar_shape),
           .kernel = suppression_kernel});
}

}  // namespace

void add_box_ops(OpRegistry& ops) {
  add_suppression_versions(ops);
  ops.add({.name = "NonMaxSuppressionWithOverlaps",
           .inputs = {"overlaps: float32", "scores: float32", "max_output_size: int32",
                      "overlap_threshold: float32", "score_threshold: float32"},
           .outputs = {"selected_indices: int32"},
           .shape = any_vector_shape,
           .kernel = suppress_by_overlaps});
  ops.add(
      {.name = "CombinedNonMaxSuppression",
       .inputs = {"boxes: float32", "scores: float32", "max_output_size_per_class: int32",
                  "max_total_size: int32", "iou_threshold: float32", "score_threshold: float32"},
       .outputs = {"nmsed_boxes: float32", "nmsed_scores: float32", "nmsed_classes: float32",
                   "valid_detections: int32"},
       .defaults = {{"pad_per_class", false}, {"clip_boxes", true}},
       .shape = shapes_by(fixed_shape<unknown_size, unknown_size, 4>, any_matrix_shape,
                          any_matrix_shape, any_vector_shape),
       .kernel = with_attrs<suppress_in_each_class>("pad_per_class", "clip_boxes")});
}

}  // namespace sluice
