#include "control_flow/raising/blocks.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include <boost/pending/disjoint_sets.hpp>

namespace sluice {
namespace {

/// Ops that belong to a body, directly or in its blocks.
struct Contents {
  int body;
  std::vector<int> ops;
};

/// Orders the contents of one body. The ops of a fork that belong together are a *group*, which
/// becomes one block once all of it is ready. If nothing else is ready, the part that others need
/// becomes a block by itself: a branch, say, ahead of the gradient that reads inside it.
class BodyScheduler {
 public:
  /// `slots` is scratch space, by op, which holds -1 before and after.
  BodyScheduler(const RegionOps& ops, Contents contents, BlockLayout& layout,
                std::vector<int>& slots)
      : ops_(ops),
        body_(contents.body),
        depth_(layout.bodies[body_].depth),
        layout_(layout),
        entries_(contents.ops.size()),
        sets_(contents.ops.size()) {
    for (int i = 0; i < std::ssize(entries_); ++i) {
      slots[contents.ops[i]] = i;
      add_entry(i, contents.ops[i], slots);
    }
    for (const int op : contents.ops) slots[op] = -1;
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
        place_op(index);
      } else {
        Group& group = group_of(index);
        const std::vector<int> wanted =
            std::exchange(urgency == Urgency::whole ? group.members : group.outlets, {});
        place_block(with_unplaced_needs(wanted), inner);
      }
    }
  }

 private:
  /// An op of this body, known here by its position among them.
  struct Entry {
    int op = -1;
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

  void add_entry(int index, int op_index, const std::vector<int>& slots) {
    const RegionOp& op = ops_.all[op_index];
    const std::vector<int>& path = ops_.regions[op.region].path;
    Entry& entry = entries_[index];
    entry.op = op_index;
    entry.is_join = op.kind == RegionOp::Kind::join && std::ssize(path) == depth_;
    if (std::ssize(path) > depth_) entry.fork = ops_.regions[path[depth_]].fork;
    if (entry.is_join) {
      entry.fork = op.joined_fork;
      const auto key = std::pair(entry.fork, scope_of(op.node->name()));
      sets_.union_set(index, joins_by_scope_.try_emplace(key, index).first->second);
    }
    ops_.for_each_need(op, [&](int need) {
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

  /// An op that is ready joins its group at once, which may make others of the group ready.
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

  void place_op(int index) {
    const Entry& entry = entries_[index];
    layout_.body_of[entry.op] = body_;
    layout_.item_of[entry.op] = entry.op;
    layout_.bodies[body_].items.push_back(entry.op);
    meet(entry.outer_users);
  }

  void place_block(const std::vector<int>& members, std::deque<Contents>& inner) {
    const auto index = static_cast<int>(layout_.blocks.size());
    const Entry& first = entries_[members[0]];
    Block block{first.fork,
                body_,
                static_cast<int>(layout_.bodies.size()),
                ops_.all[first.fork].node->output_count(),
                {},
                first.op};
    const std::size_t first_contents = inner.size();
    for (int side = 0; side < block.sides; ++side) {
      layout_.bodies.push_back({index, side, depth_ + 1});
      inner.push_back({block.first_side + side, {}});
    }
    for (const int member : members) {
      const Entry& entry = entries_[member];
      if (entry.is_join) {
        block.joins.push_back(entry.op);
        layout_.body_of[entry.op] = body_;
        layout_.item_of[entry.op] = layout_.item(index);
      } else {
        const int region = ops_.regions[ops_.all[entry.op].region].path[depth_];
        inner[first_contents + ops_.regions[region].condition.side].ops.push_back(entry.op);
      }
      meet(entry.outer_users);
    }
    layout_.blocks.push_back(std::move(block));
    layout_.bodies[body_].items.push_back(layout_.item(index));
  }

  const RegionOps& ops_;
  int body_, depth_;
  BlockLayout& layout_;
  std::vector<Entry> entries_;
  boost::disjoint_sets_with_storage<> sets_;
  std::map<std::pair<int, std::string_view>, int> joins_by_scope_;
  std::map<int, Group> groups_;
  std::vector<int> newly_ready_;
  std::set<std::pair<Urgency, int>> ready_;
};

std::vector<int> needed_ops(const RegionOps& ops) {
  std::vector<bool> is_needed(ops.all.size());
  for (const RegionValue result : ops.results) is_needed[result.op] = true;
  for (const int effect : ops.effects) is_needed[effect] = true;
  std::vector<int> needed;
  for (auto op = static_cast<int>(ops.all.size()) - 1; op >= 0; --op) {
    if (!is_needed[op]) continue;
    needed.push_back(op);
    ops.for_each_need(ops.all[op], [&](int need) { is_needed[need] = true; });
  }
  std::ranges::reverse(needed);
  return needed;
}

}  // namespace

BlockLayout layout_of(const RegionOps& ops) {
  std::vector<int> slots(ops.all.size(), -1);
  BlockLayout layout{std::vector<Body>(1), {}, slots, slots};
  std::deque<Contents> pending = {{Body::outermost, needed_ops(ops)}};
  for (; !pending.empty(); pending.pop_front()) {
    BodyScheduler(ops, std::move(pending.front()), layout, slots).run(pending);
  }
  return layout;
}

}  // namespace sluice
