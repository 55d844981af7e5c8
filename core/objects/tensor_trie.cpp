#include "core/objects/tensor_trie.h"

#include <bit>
#include <type_traits>
#include <utility>

#include "core/values/tensor_buffer.h"

namespace sluice {
namespace {

using TrieLink = TensorTrie::Link;
using Leaf = TensorTrie::Leaf;
using Branch = TensorTrie::Branch;

int slot_of(std::int64_t index, int height) {
  return static_cast<int>((index >> (height * TensorTrie::bits_per_level)) &
                          (TensorTrie::fan_out - 1));
}

template <class F>
void for_each_bit(std::uint32_t bits, F visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

template <class Kind>
[[gnu::noinline]] void replace_with_copy(TrieLink& link, MemoryBudget* budget) {
  auto* copy = new (budget, 0) Kind;
  const TrieLink original = std::exchange(link, TrieLink(copy, /*add_ref=*/false));
  if (!original) return;
  copy->used = original->used;
  for_each_bit(copy->used,
               [&](int slot) { copy->slots[slot] = static_cast<Kind&>(*original).slots[slot]; });
}

/// The node at a link, for changing: it is made if it is missing, and copied if it is shared.
template <class Kind>
Kind& own_node(TrieLink& link, MemoryBudget* budget) {
  if (!link || !link->has_one_owner()) replace_with_copy<Kind>(link, budget);
  if constexpr (std::is_same_v<Kind, Branch>) {
    link->has_one_shape.store(false, std::memory_order_relaxed);
  }
  return static_cast<Kind&>(*link);
}

/// Marks a slot as unused, and drops the node if that was its last.
void vacate(TrieLink& link, int slot) {
  link->used &= ~(1U << slot);
  if (link->used == 0) link.reset();
}

/// Calls visit(index of its first slot, leaf) for each leaf, in order.
template <class F>
void for_each_leaf(const TensorTrie::Node& node, int height, std::int64_t prefix, F& visit) {
  if (height == 0) return visit(prefix * TensorTrie::fan_out, node);
  for_each_bit(node.used, [&](int slot) {
    for_each_leaf(*static_cast<const Branch&>(node).slots[slot], height - 1,
                  prefix * TensorTrie::fan_out + slot, visit);
  });
}

/// The shape that all the elements below a node have, or null. The node must not be empty.
const Shape* common_shape_below(const TensorTrie::Node& node, int height) {
  const auto shape_in = [&](int slot) {
    if (height == 0) return &static_cast<const Leaf&>(node).slots[slot].shape();
    return common_shape_below(*static_cast<const Branch&>(node).slots[slot], height - 1);
  };
  const Shape* first = shape_in(std::countr_zero(node.used));
  if (first == nullptr || node.has_one_shape.load(std::memory_order_relaxed)) return first;
  for (std::uint32_t rest = node.used & (node.used - 1); rest != 0; rest &= rest - 1) {
    const Shape* shape = shape_in(std::countr_zero(rest));
    if (shape == nullptr || *shape != *first) return nullptr;
  }
  // Leaves cache nothing, so that a push or a pop has nothing to invalidate.
  if (height > 0) node.has_one_shape.store(true, std::memory_order_relaxed);
  return first;
}

/// Takes out the leaf of an index, which must be there.
TrieLink take_leaf(TrieLink& link, int height, std::int64_t index, MemoryBudget* budget) {
  if (height == 0) return std::exchange(link, nullptr);
  const int slot = slot_of(index, height);
  TrieLink& child = own_node<Branch>(link, budget).slots[slot];
  TrieLink leaf = take_leaf(child, height - 1, index, budget);
  if (!child) vacate(link, slot);
  return leaf;
}

void truncate_subtree(TrieLink& link, int height, std::int64_t first, MemoryBudget* budget) {
  const int edge = slot_of(first, height);
  if (!link || (link->used >> edge) == 0) return;
  for_each_bit(link->used >> edge << edge, [&](int slot) {
    if (height == 0) {
      own_node<Leaf>(link, budget).slots[slot] = {};
      return vacate(link, slot);
    }
    TrieLink& child = own_node<Branch>(link, budget).slots[slot];
    if (slot == edge) {
      truncate_subtree(child, height - 1, first, budget);
    } else {
      child.reset();
    }
    if (!child) vacate(link, slot);
  });
}

/// Moves the slots of one node into another, calling join(kept, given) where both use a slot.
template <class Kind, class Join>
void merge_nodes(TrieLink& into, TrieLink from, MemoryBudget* budget, Join join) {
  const auto merit = [](const TrieLink& link) {
    return std::pair(link->has_one_owner(), std::popcount(link->used));
  };
  if (merit(from) > merit(into)) into.swap(from);
  Kind& target = own_node<Kind>(into, budget);
  Kind& source = static_cast<Kind&>(*from);
  const bool may_move = source.has_one_owner();
  for_each_bit(source.used, [&](int slot) {
    auto given = may_move ? std::move(source.slots[slot]) : source.slots[slot];
    if ((target.used & (1U << slot)) != 0) return join(target.slots[slot], std::move(given));
    target.slots[slot] = std::move(given);
    target.used |= 1U << slot;
  });
}

void merge_subtrees(TrieLink& into, TrieLink from, int height, const TensorTrie::Combine& combine,
                    MemoryBudget* budget) {
  if (height == 0) {
    merge_nodes<Leaf>(into, std::move(from), budget, [&](Tensor& kept, Tensor given) {
      kept = combine(std::move(kept), std::move(given));
    });
  } else {
    merge_nodes<Branch>(into, std::move(from), budget, [&](TrieLink& kept, TrieLink given) {
      merge_subtrees(kept, std::move(given), height - 1, combine, budget);
    });
  }
}

}  // namespace

const Tensor* TensorTrie::find(std::int64_t index) const {
  const Node* leaf = is_open(index) ? open_.get() : leaf_in_tree(index);
  if (leaf == nullptr) return nullptr;
  const Tensor& element = static_cast<const Leaf*>(leaf)->slots[slot_of(index, 0)];
  return element.has_value() ? &element : nullptr;
}

void TensorTrie::for_each(const Visit& visit) const {
  const auto visit_leaf = [&](std::int64_t first, const Node& leaf) {
    for_each_bit(leaf.used, [&](int slot) {
      visit(first + slot, static_cast<const Leaf&>(leaf).slots[slot]);
    });
  };
  const Node* waiting = open_.get();
  const auto visit_in_order = [&](std::int64_t first, const Node& leaf) {
    if (waiting != nullptr && open_index_ < first) {
      visit_leaf(open_index_, *std::exchange(waiting, nullptr));
    }
    visit_leaf(first, leaf);
  };
  if (root_) for_each_leaf(*root_, height_, 0, visit_in_order);
  if (waiting != nullptr) visit_leaf(open_index_, *waiting);
}

const Shape* TensorTrie::common_shape() const {
  const Shape* in_tree = root_ ? common_shape_below(*root_, height_) : nullptr;
  if (!open_ || open_->used == 0) return in_tree;
  const Shape* in_open = common_shape_below(*open_, 0);
  if (!root_) return in_open;
  return in_tree != nullptr && in_open != nullptr && *in_tree == *in_open ? in_tree : nullptr;
}

void TensorTrie::set(std::int64_t index, Tensor element, MemoryBudget* budget, Compact compacts) {
  if (compacts == Compact::yes) compact(element, budget);
  open(index, budget);
  auto& leaf = own_node<Leaf>(open_, budget);
  leaf.used |= 1U << slot_of(index, 0);
  leaf.slots[slot_of(index, 0)] = std::move(element);
}

Tensor TensorTrie::take(std::int64_t index, MemoryBudget* budget) {
  if (find(index) == nullptr) return {};
  open(index, budget);
  auto& leaf = own_node<Leaf>(open_, budget);
  leaf.used &= ~(1U << slot_of(index, 0));
  return std::move(leaf.slots[slot_of(index, 0)]);
}

void TensorTrie::truncate(std::int64_t first, MemoryBudget* budget) {
  close(budget);
  if (covers(first)) truncate_subtree(root_, height_, first, budget);
}

void TensorTrie::merge(TensorTrie other, const Combine& combine, MemoryBudget* budget) {
  if (!root_) std::swap(*this, other);
  if (other.root_) {
    close(budget);
    while (height_ < other.height_) add_level(budget);
    while (other.height_ < height_) other.add_level(budget);
    merge_subtrees(root_, std::move(other.root_), height_, combine, budget);
  }
  if (!other.open_) return;
  open(other.open_index_, budget);
  if (!open_) return open_.swap(other.open_);
  merge_subtrees(open_, std::move(other.open_), 0, combine, budget);
}

void TensorTrie::open(std::int64_t index, MemoryBudget* budget) {
  if (is_open(index)) return;
  close(budget);
  if (leaf_in_tree(index) != nullptr) open_ = take_leaf(root_, height_, index, budget);
  // A history is read backwards, long after it has left the cache.
  if (const Node* next = leaf_in_tree(index - fan_out)) {
    for (const Tensor& slot : static_cast<const Leaf*>(next)->slots) __builtin_prefetch(&slot);
  }
  open_index_ = index & -fan_out;
}

void TensorTrie::close(MemoryBudget* budget) {
  if (open_ && open_->used != 0) {
    while (!covers(open_index_)) add_level(budget);
    TrieLink* link = &root_;
    for (int height = height_; height > 0; --height) {
      auto& branch = own_node<Branch>(*link, budget);
      branch.used |= 1U << slot_of(open_index_, height);
      link = &branch.slots[slot_of(open_index_, height)];
    }
    link->swap(open_);
  }
  open_.reset();
  open_index_ = none;
}

const TensorTrie::Node* TensorTrie::leaf_in_tree(std::int64_t index) const {
  if (!covers(index)) return nullptr;
  const Node* node = root_.get();
  for (int height = height_; height > 0 && node != nullptr; --height) {
    node = static_cast<const Branch*>(node)->slots[slot_of(index, height)].get();
  }
  return node;
}

bool TensorTrie::covers(std::int64_t index) const {
  return (index >> ((height_ + 1) * bits_per_level)) == 0;
}

void TensorTrie::add_level(MemoryBudget* budget) {
  if (root_) {
    TrieLink top;
    auto& branch = own_node<Branch>(top, budget);
    branch.used = 1;
    branch.slots[0] = std::exchange(root_, std::move(top));
  }
  ++height_;
}

}  // namespace sluice
