#include "viewer/recording/starting_point.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/support/containers.h"
#include "core/support/errors.h"
#include "viewer/scene/text.h"

namespace sluice {
namespace {

/// A loop's name in either form: "while/while" for TensorFlow's "while/while/while_context", and
/// for the functional "while/body/while".
std::string plain_loop_name(std::string frame) {
  for (const std::string_view end : {"/while_context", "/"}) {
    if (frame.ends_with(end)) frame.resize(frame.size() - end.size());
  }
  constexpr std::string_view body = "/body/";
  for (std::size_t at = 0; (at = frame.find(body)) != std::string::npos;)
    frame.replace(at, body.size(), "/");
  return frame;
}

/// The frames of just that name; or else, those whose names end in it. No name stands for all.
std::vector<std::string> frames_named(const std::string& asked,
                                      const std::vector<std::string>& frames) {
  if (asked.empty()) return frames;
  if (std::ranges::count(frames, asked) > 0) return {asked};
  const std::string plain = plain_loop_name(asked);
  std::vector<std::string> found = filter_to_vector(
      frames, [&](const std::string& frame) { return plain_loop_name(frame) == plain; });
  if (!found.empty()) return found;
  found = filter_to_vector(frames, [&](const std::string& frame) {
    return plain_loop_name(frame).ends_with("/" + plain);
  });
  if (!found.empty()) return found;
  throw error("the run has no frame '{}' to record from", asked)
      .with_fix(frames.empty() ? "record all of it, since it has no loop outside strict calls"
                               : shortened("name one of: " + joined(frames), 400));
}

}  // namespace

StartingPoint::StartingPoint(Tag from, const std::vector<std::string>& frames)
    : from_(std::move(from)), frames_(map_to_vector(from_, [&](const FrameIteration& part) {
        return frames_named(part.frame, frames);
      })) {}

bool StartingPoint::is_at(const Tag& tag) const {
  std::size_t unmatched = from_.size();
  const auto fits_next = [&](const FrameIteration& part) {
    return unmatched > 0 && part.iteration == from_[unmatched - 1].iteration &&
           std::ranges::count(frames_[unmatched - 1], part.frame) > 0;
  };
  if (!fits_next(tag.back())) return false;
  for (auto part = tag.rbegin(); part != tag.rend(); ++part) {
    if (fits_next(*part)) --unmatched;
  }
  return unmatched == 0;
}

Error StartingPoint::never_reached() const {
  const auto text_of = [](const FrameIteration& part) {
    return part.frame.empty() ? fmt::format("iteration {}", part.iteration) : to_string(Tag{part});
  };
  return error("the run never came to {}", joined(map_to_vector(from_, text_of), " > "))
      .with_fix("record from an earlier iteration; they count from 0");
}

}  // namespace sluice
