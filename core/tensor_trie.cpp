#include "core/tensor_trie.h"

#include <array>
#include <bit>
#include <utility>

namespace sluice {
namespace {

using TrieLink = boost::intrusive_ptr<TensorTrie::Node>;

constexpr int bits_per_level = 4;
constexpr int fan_out = 1 << bits_per_level;

template <class Slot>
struct TrieNode final : TensorTrie::Node, Budgeted {
  std::array<Slot, fan_out> slots;
};

using Leaf = TrieNode<Tensor>;
using Branch = TrieNode<TrieLink>;

int slot_of(std::int64_t index, int height) {
  return static_cast<int>((index >> (height * bits_per_level)) & (fan_out - 1));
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
  return static_cast<Kind&>(*link);
}

/// Marks a slot as unused, and drops the node if that was its last.
void vacate(TrieLink& link, int slot) {
  link->used &= ~(1U << slot);
  if (link->used == 0) link.reset();
}

void visit_subtree(const TensorTrie::Node& node, int height, std::int64_t prefix,
                   const TensorTrie::Visit& visit) {
  for_each_bit(node.used, [&](int slot) {
    const std::int64_t index = prefix * fan_out + slot;
    if (height == 0) return visit(index, static_cast<const Leaf&>(node).slots[slot]);
    visit_subtree(*static_cast<const Branch&>(node).slots[slot], height - 1, index, visit);
  });
}

Tensor take_from_subtree(TrieLink& link, int height, std::int64_t index, MemoryBudget* budget) {
  const int slot = slot_of(index, height);
  if (!link || (link->used & (1U << slot)) == 0) return {};
  if (height == 0) {
    Tensor element = std::move(own_node<Leaf>(link, budget).slots[slot]);
    vacate(link, slot);
    return element;
  }
  TrieLink& child = own_node<Branch>(link, budget).slots[slot];
  Tensor element = take_from_subtree(child, height - 1, index, budget);
  if (!child) vacate(link, slot);
  return element;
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
  if (!covers(index)) return nullptr;
  const Node* node = root_.get();
  for (int height = height_; height > 0 && node != nullptr; --height) {
    node = static_cast<const Branch*>(node)->slots[slot_of(index, height)].get();
  }
  if (node == nullptr) return nullptr;
  const Tensor& element = static_cast<const Leaf*>(node)->slots[slot_of(index, 0)];
  return element.has_value() ? &element : nullptr;
}

void TensorTrie::for_each(const Visit& visit) const {
  if (root_) visit_subtree(*root_, height_, 0, visit);
}

void TensorTrie::set(std::int64_t index, Tensor element, MemoryBudget* budget) {
  while (!covers(index)) add_level(budget);
  TrieLink* link = &root_;
  for (int height = height_; height > 0; --height) {
    auto& branch = own_node<Branch>(*link, budget);
    branch.used |= 1U << slot_of(index, height);
    link = &branch.slots[slot_of(index, height)];
  }
  auto& leaf = own_node<Leaf>(*link, budget);
  leaf.used |= 1U << slot_of(index, 0);
  leaf.slots[slot_of(index, 0)] = std::move(element);
}

Tensor TensorTrie::take(std::int64_t index, MemoryBudget* budget) {
  return covers(index) ? take_from_subtree(root_, height_, index, budget) : Tensor();
}

void TensorTrie::truncate(std::int64_t first, MemoryBudget* budget) {
  if (covers(first)) truncate_subtree(root_, height_, first, budget);
}

void TensorTrie::merge(TensorTrie other, const Combine& combine, MemoryBudget* budget) {
  if (!root_) std::swap(*this, other);
  if (!other.root_) return;
  while (height_ < other.height_) add_level(budget);
  while (other.height_ < height_) other.add_level(budget);
  merge_subtrees(root_, std::move(other.root_), height_, combine, budget);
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
