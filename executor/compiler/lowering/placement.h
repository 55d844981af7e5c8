#pragma once

#include <array>
#include <functional>
#include <set>
#include <unordered_map>
#include <vector>

#include "executor/compiler/lowering/emitter.h"

namespace sluice::ir {

inline bool is_array(const Value* value) { return value->type.form == Form::array; }

/// Says where each value of a function is, and gives its arrays their places in the arena.
///
/// An array stays at one place, its *home*, throughout a branch or a loop. So an update in place
/// costs nothing at a join, and anything else costs a copy.
class Placement {
 public:
  /// While a region is lowered, the places of the arrays around it are not given to others.
  struct Scope {
    std::set<std::int64_t> own, vacated;
    /// In the body of a loop: where each array is to be at the end of the trip.
    std::unordered_map<const Value*, Place> homes;
  };

  Placement(Emitter& emitter, int value_count) : emitter_(emitter), places_(value_count) {}

  Place& of(const Value* value) { return places_[value->id]; }
  void allocate(const Value* result);
  void release(const Value* array) { vacate(of(array).offset); }

  /// Calls lower() in a new scope for that region, and gives the scope as it ends.
  Scope within(const Region& region, const std::function<void()>& lower);
  /// Finds homes for the results of a branch, and calls end_side(0) and end_side(1) once it has.
  void join(const Instruction& branch, std::array<Scope, 2> sides,
            const std::function<void(int)>& end_side);
  /// Emits the copies that take the arrays among `yields` to the places of the results of `join`.
  void move_home(const Values& yields, const Instruction& join);

 private:
  void vacate(std::int64_t offset);

  Emitter& emitter_;
  std::vector<Place> places_;
  std::vector<Scope> scopes_ = std::vector<Scope>(1);
};

}  // namespace sluice::ir
