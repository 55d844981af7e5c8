#include "control_flow/raising/blocks.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include <boost/pending/disjoint_sets.hpp>

namespace sluice {
namespace {

/// Steps that belong to a body, directly or in its blocks.
struct Contents {
  int body;
  std::vector<int> steps;
};

/// Orders the contents of one body. The steps of a fork that belong together are a *group*, which
/// becomes one block if it can wait until all of it is ready. If nothing else can go on, a group
/// gives up the part that others need: a branch, say, ahead of the gradient that reads inside it.
class BodyScheduler {
 public:
  /// `slots` is scratch space, by step, which holds -1 before and after.
  BodyScheduler(const Steps& steps, Contents contents, BlockLayout& layout, std::vector<int>& slots)
      : steps_(steps),
        body_(contents.body),
        depth_(layout.bodies[body_].depth),
        layout_(layout),
        entries_(contents.steps.size()),
        sets_(contents.steps.size()) {
    for (int i = 0; i < std::ssize(entries_); ++i) {
      slots[contents.steps[i]] = i;
      add_entry(i, contents.steps[i], slots);
    }
    for (const int step : contents.steps) slots[step] = -1;
  }

  /// Adds the contents of the bodies inside this one to `inner`.
  void run(std::deque<Contents>& inner) {
    for (int i = 0; i < std::ssize(entries_); ++i) {
      if (entries_[i].fork >= 0) ++group_of(i).unready;
    }
    for (int i = 0; i < std::ssize(entries_); ++i) {
      if (entries_[i].unmet == 0) newly_ready_.push_back(i);
    }
    for (settle(); !ready_.empty(); settle()) {
      const auto [urgency, index] = ready_.extract(ready_.begin()).value();
      if (entries_[index].is_placed) continue;
      if (entries_[index].fork < 0) {
        place_step(index);
      } else {
        Group& group = group_of(index);
        const std::vector<int> wanted =
            std::exchange(urgency == Urgency::whole ? group.members : group.outlets, {});
        place_block(with_unplaced_needs(wanted), inner);
      }
    }
  }

 private:
  /// A step of this body, known here by its position among them.
  struct Entry {
    int step = -1;
    /// The fork of the block that it must be in; -1 if it is the body's own.
    int fork = -1;
    bool is_join = false;
    int unmet = 0;
    bool is_placed = false;
    /// The edges that stay within a block, and those that must leave this entry's.
    std::vector<int> inner_needs = {}, inner_users = {}, outer_users = {};
  };

  struct Group {
    int unready = 0;
    /// Those that are ready; and of these, the ones that something outside the block waits for.
    std::vector<int> members = {}, outlets = {};
  };

  enum class Urgency { whole, part };

  void add_entry(int index, int step_index, const std::vector<int>& slots) {
    const RaisingStep& step = steps_.all[step_index];
    const std::vector<int>& trail = steps_.places[step.place].trail;
    Entry& entry = entries_[index];
    entry.step = step_index;
    entry.is_join = step.kind == RaisingStep::Kind::join && std::ssize(trail) == depth_;
    if (std::ssize(trail) > depth_) entry.fork = steps_.places[trail[depth_]].fork;
    if (entry.is_join) {
      entry.fork = step.joined_fork;
      const auto key = std::pair(entry.fork, scope_of(step.node->name()));
      sets_.union_set(index, joins_by_scope_.try_emplace(key, index).first->second);
    }
    steps_.for_each_need(step, [&](int need) {
      if (slots[need] < 0) return;
      Entry& source = entries_[slots[need]];
      ++entry.unmet;
      if (entry.fork < 0 || source.fork != entry.fork || source.is_join) {
        return source.outer_users.push_back(index);
      }
      source.inner_users.push_back(index);
      entry.inner_needs.push_back(slots[need]);
      sets_.union_set(index, slots[need]);
    });
  }

  Group& group_of(int index) { return groups_[static_cast<int>(sets_.find_set(index))]; }

  void meet(const std::vector<int>& users) {
    for (const int user : users) {
      if (--entries_[user].unmet == 0) newly_ready_.push_back(user);
    }
  }

  /// A step that is ready joins its group at once, which may make others of the group ready.
  void settle() {
    while (!newly_ready_.empty()) {
      const int index = newly_ready_.back();
      newly_ready_.pop_back();
      const Entry& entry = entries_[index];
      if (entry.fork < 0) {
        ready_.emplace(Urgency::whole, index);
        continue;
      }
      Group& group = group_of(index);
      group.members.push_back(index);
      if (entry.is_join || !entry.outer_users.empty()) {
        group.outlets.push_back(index);
        if (!entry.outer_users.empty()) ready_.emplace(Urgency::part, index);
      }
      if (--group.unready == 0) ready_.emplace(Urgency::whole, index);
      meet(entry.inner_users);
    }
  }

  /// Marks these entries, and those in their block that they need, as placed, and lists them.
  std::vector<int> with_unplaced_needs(std::vector<int> pending) {
    std::vector<int> found;
    while (!pending.empty()) {
      const int index = pending.back();
      pending.pop_back();
      Entry& entry = entries_[index];
      if (std::exchange(entry.is_placed, true)) continue;
      found.push_back(index);
      pending.insert(pending.end(), entry.inner_needs.begin(), entry.inner_needs.end());
    }
    std::sort(found.begin(), found.end());
    return found;
  }

  void place_step(int index) {
    const Entry& entry = entries_[index];
    layout_.body_of[entry.step] = body_;
    layout_.item_of[entry.step] = entry.step;
    layout_.bodies[body_].items.push_back(entry.step);
    meet(entry.outer_users);
  }

  void place_block(const std::vector<int>& members, std::deque<Contents>& inner) {
    const auto index = static_cast<int>(layout_.blocks.size());
    const Entry& first = entries_[members[0]];
    Block block{first.fork,
                body_,
                static_cast<int>(layout_.bodies.size()),
                steps_.all[first.fork].node->output_count(),
                {},
                first.step};
    const std::size_t first_contents = inner.size();
    for (int side = 0; side < block.sides; ++side) {
      layout_.bodies.push_back({index, side, depth_ + 1});
      inner.push_back({block.first_side + side, {}});
    }
    for (const int member : members) {
      const Entry& entry = entries_[member];
      if (entry.is_join) {
        block.joins.push_back(entry.step);
        layout_.body_of[entry.step] = body_;
        layout_.item_of[entry.step] = layout_.item(index);
      } else {
        const int place = steps_.places[steps_.all[entry.step].place].trail[depth_];
        inner[first_contents + steps_.places[place].side].steps.push_back(entry.step);
      }
      meet(entry.outer_users);
    }
    layout_.blocks.push_back(std::move(block));
    layout_.bodies[body_].items.push_back(layout_.item(index));
  }

  const Steps& steps_;
  int body_, depth_;
  BlockLayout& layout_;
  std::vector<Entry> entries_;
  boost::disjoint_sets_with_storage<> sets_;
  std::map<std::pair<int, std::string_view>, int> joins_by_scope_;
  std::map<int, Group> groups_;
  std::vector<int> newly_ready_;
  std::set<std::pair<Urgency, int>> ready_;
};

std::vector<int> needed_steps(const Steps& steps) {
  std::vector<bool> is_needed(steps.all.size());
  for (const StepOutput result : steps.results) is_needed[result.step] = true;
  for (const int effect : steps.effects) is_needed[effect] = true;
  std::vector<int> needed;
  for (auto step = static_cast<int>(steps.all.size()) - 1; step >= 0; --step) {
    if (!is_needed[step]) continue;
    needed.push_back(step);
    steps.for_each_need(steps.all[step], [&](int need) { is_needed[need] = true; });
  }
  std::reverse(needed.begin(), needed.end());
  return needed;
}

}  // namespace

BlockLayout layout_of(const Steps& steps) {
  std::vector<int> slots(steps.all.size(), -1);
  BlockLayout layout{std::vector<Body>(1), {}, slots, slots};
  std::deque<Contents> pending = {{Body::outermost, needed_steps(steps)}};
  for (; !pending.empty(); pending.pop_front()) {
    BodyScheduler(steps, std::move(pending.front()), layout, slots).run(pending);
  }
  return layout;
}

}  // namespace sluice
