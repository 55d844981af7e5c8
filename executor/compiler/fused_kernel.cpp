#include "executor/compiler/fused_kernel.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <boost/container/static_vector.hpp>

#include "core/support/ranges.h"
#include "core/values/storage.h"
#include "executor/runtime/run.h"

namespace sluice {
namespace {

using Extent = FusedKernel::Extent;

/// Each member brings at most two inputs, a register for a row, and a place for its result.
constexpr std::size_t most_places = 4 * FusedKernel::most_members;
constexpr std::size_t all_registers_bytes = 32 << 10;

/// A tensor's elements. The pointer survives a move of the tensor, unless they are stored inline.
struct Elements {
  std::byte* first;
  std::int64_t count;
};
/// Those of the inputs, and then those of the outputs.
using Operands = std::array<Elements, most_places>;

bool is_row_of(const Shape& row, const Shape& whole) {
  if (row.rank() == 0 || row.rank() > whole.rank()) return false;
  const std::int64_t* first =
      std::find_if(row.begin(), row.end() - 1, [](std::int64_t size) { return size != 1; });
  return std::equal(first, row.end(), whole.end() - (row.end() - first));
}

bool fits_plan(const FusedKernel& fused, const KernelCall& call) {
  const Shape& shape = call.input(fused.shape_input).shape();
  for (int i = 0; i < call.input_count(); ++i) {
    const Shape& own = call.input(i).shape();
    const Extent extent = fused.inputs[i].extent;
    const bool fits = extent == Extent::scalar  ? own.rank() == 0
                      : extent == Extent::whole ? own == shape
                                                : is_row_of(own, shape);
    if (!fits) return false;
  }
  return true;
}

/// Elements [first, first + count) of a row that is repeated without end; in `room`, if need be.
std::byte* repeated(const Elements& row, std::size_t element_bytes, std::int64_t first,
                    std::int64_t count, std::byte* room) {
  const std::size_t period = row.count * element_bytes;
  const std::size_t start =
      first < row.count ? first * element_bytes : first * element_bytes % period;
  const std::size_t wanted = count * element_bytes;
  if (start + wanted <= period) return row.first + start;
  std::memcpy(room, row.first + start, period - start);
  std::memcpy(room + (period - start), row.first, std::min(start, wanted - (period - start)));
  for (std::size_t done = period; done < wanted; done *= 2) {
    std::memcpy(room + done, room, std::min(done, wanted - done));
  }
  return room;
}

/// Computes elements [first, last) of every output.
void compute_range(const FusedKernel& fused, const Operands& operands, std::int64_t first,
                   std::int64_t last) {
  constexpr std::size_t line = 64;
  alignas(line) std::array<std::byte, all_registers_bytes> registers;
  const std::size_t input_count = fused.inputs.size();
  const std::size_t first_register = input_count + fused.outputs.size();
  // With an odd number of lines in each, the registers do not compete for the sets of the cache.
  const std::size_t lines = all_registers_bytes / line / std::max(fused.register_count, 8);
  const std::size_t register_bytes = ((lines - 1) | 1) * line;
  const auto block = static_cast<std::int64_t>(register_bytes / fused.widest / 16 * 16);

  std::array<std::byte*, most_places> places;
  for (int i = 0; i < fused.register_count; ++i) {
    places[first_register + i] = &registers[i * register_bytes];
  }
  for (; first < last; first += block) {
    const std::int64_t count = std::min(block, last - first);
    for (std::size_t i = 0; i < input_count; ++i) {
      const FusedKernel::Input& input = fused.inputs[i];
      places[i] = operands[i].first;
      if (input.extent == Extent::whole) places[i] += first * input.element_bytes;
      if (input.extent != Extent::row) continue;
      places[i] = repeated(operands[i], input.element_bytes, first, count,
                           places[first_register + input.register_index]);
    }
    for (std::size_t i = input_count; i < first_register; ++i) {
      places[i] = operands[i].first + first * size_of(fused.outputs[i - input_count].dtype);
    }
    for (const FusedKernel::Member& member : fused.members) {
      member.loop(places[member.x], places[member.y], places[member.out], count);
    }
  }
}

Tensor room_for_output(const FusedKernel::Output& output, KernelCall& call, const Shape& shape) {
  if (output.donor >= 0) {
    const Tensor& donor = call.input(output.donor);
    if (TensorAccess::owner(donor) != nullptr && donor.is_writable()) {
      if (Tensor taken = call.take(output.donor); taken.is_writable()) return taken;
    }
  }
  return call.allocate(output.dtype, shape);
}

void call_members(const FusedKernel& fused, KernelCall& call) {
  std::vector<Tensor> places(fused.inputs.size() + fused.outputs.size() + fused.register_count);
  for (int i = 0; i < call.input_count(); ++i) places[i] = call.take(i);
  for (const FusedKernel::Member& member : fused.members) {
    const Node& node = *member.operation->node;
    const std::array<detail::InputSlot, 2> operands = {{{member.x}, {member.y}}};
    KernelCall own(call.context(), places.data(), std::span(operands).first(node.inputs().size()),
                   {&places[member.out], 1});
    try {
      Run::of(call).check();
      member.operation->kernel(own);
    } catch (...) {
      rethrow_at(&node, {});
    }
  }
  for (int port = 0; port < call.output_count(); ++port) {
    call.set_output(port, std::move(places[fused.inputs.size() + port]));
  }
}

}  // namespace

void FusedKernel::operator()(KernelCall& call) const {
  if (!fits_plan(*this, call)) return call_members(*this, call);
  Operands operands;
  Elements* next = operands.data();
  for (int i = 0; i < call.input_count(); ++i) {
    const Tensor& input = call.input(i);
    *next++ = {static_cast<std::byte*>(const_cast<void*>(input.data())), input.size()};
  }
  const Shape shape = call.input(shape_input).shape();
  const std::int64_t count = operands[shape_input].count;
  boost::container::static_vector<Tensor, most_members> results;
  for (const Output& output : outputs) {
    Tensor& result = results.emplace_back(room_for_output(output, call, shape));
    *next++ = {static_cast<std::byte*>(result.mutable_data()), count};
  }
  for_each_range(call, count, cost, [&](std::int64_t first, std::int64_t last) {
    compute_range(*this, operands, first, last);
  });
  for (int port = 0; port < call.output_count(); ++port) {
    call.set_output(port, std::move(results[port]));
  }
}

}  // namespace sluice
