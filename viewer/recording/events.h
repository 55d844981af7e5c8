#pragma once

/// The events of a run, as a page holds them; see page/model/data.js.

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include <sluice/tensor.h>

#include "viewer/recording/recorder.h"
#include "viewer/scene/page_graph.h"

namespace sluice {

/// What a page shows of a token. It keeps no buffer, since the kernels could then not reuse that.
class TokenText {
 public:
  explicit TokenText(const Tensor& value);
  /// Empty for a dead token.
  std::string json() const;

 private:
  /// A number is cheaper to copy than to print, and most in a Backlog are never printed.
  Tensor number_;
  std::string json_;
};

struct RunEvent {
  enum class Kind : char { began = 'b', ended = 'e', fired = 'f', sent = 's' };

  Kind kind;
  /// The iteration that began or ended, in which the node fired, or to which it sent.
  Tag tag;
  int node = -1;
  bool is_dead = false;
  std::vector<TokenText> outputs = {};
};

/// Writes events as JSON, with each iteration and each value listed once.
class EventWriter {
 public:
  /// For what happened before the first step, and still matters then.
  void add_earlier(const RunEvent& event) { append(earlier_, event); }
  void add(const RunEvent& event) { append(events_, event); }
  int number_of(const Tag& tag) { return iterations_.number_of(tag); }

  /// The members `iterations`, `values`, `earlier` and `events`.
  std::string json(const PageGraph& graph) const;

 private:
  void append(std::string& list, const RunEvent& event);
  int number_of(const TokenText& token);

  Iterations iterations_;
  std::unordered_map<std::string, int> value_numbers_;
  std::string values_, earlier_, events_;
};

}  // namespace sluice
