#include "control_flow/raising/places.h"

#include <algorithm>

namespace sluice {

int Places::add_fork(int place, int predicate) {
  const Predicate& tested = guards_.predicate(predicate);
  const auto fork = static_cast<int>(steps_.all.size());
  steps_.all.push_back(
      {RaisingStep::Kind::fork, tested.first_switch, place, {values_.at(predicate)}});
  const auto first = static_cast<int>(steps_.places.size());
  for (int side = 0; side < tested.sides; ++side) {
    std::vector<int> trail = steps_.places[place].trail;
    trail.push_back(first + side);
    steps_.places.push_back({fork, side, std::move(trail)});
    conditions_.push_back({predicate, side});
  }
  return first;
}

int Places::with(int place, Condition condition) {
  auto known = first_sides_.find({place, condition.predicate});
  if (known == first_sides_.end()) {
    const std::vector<int>& trail = steps_.places[place].trail;
    const auto has_condition = [&](int outer) { return last(outer) == condition; };
    if (std::any_of(trail.begin(), trail.end(), has_condition)) return place;
    const int first = add_fork(place, condition.predicate);
    known = first_sides_.emplace(std::pair(place, condition.predicate), first).first;
  }
  return known->second + condition.side;
}

int Places::both(int a, int b) {
  if (steps_.places[a].trail.size() < steps_.places[b].trail.size()) std::swap(a, b);
  if (b == Place::outside || steps_.places[a].trail[steps_.places[b].trail.size() - 1] == b) {
    return a;
  }
  for (const int outer : std::vector(steps_.places[b].trail)) a = with(a, last(outer));
  return a;
}

int Places::without(int place, int predicate) {
  if (last(place).predicate == predicate) return steps_.all[steps_.places[place].fork].place;
  int result = Place::outside;
  for (const int outer : std::vector(steps_.places[place].trail)) {
    if (last(outer).predicate != predicate) result = with(result, last(outer));
  }
  return result;
}

}  // namespace sluice
