#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <sluice/tensor.h>

#include "core/values/memory.h"
#include "core/values/storage.h"

namespace sluice {

/// Whether to compact() an element that is stored. A caller that stores all the rows of a tensor
/// compacts that tensor instead, so that the rows go on sharing its buffer.
enum class Compact { yes, no };

/// A persistent, sparse array of tensors, with indices from 0 to 2^31.
///
/// It is a 16-way radix trie whose nodes are shared between copies, so a copy costs O(1). A change
/// copies the shared nodes on the path to its element and updates the others in place, in O(log n)
/// either way. The leaf that was changed last stays *open*, outside the tree, so that a run of
/// neighbouring changes costs O(1) each. Unset elements take no room: no node in the tree is empty.
///
/// New nodes are charged to the budget given. If a change throws, the trie is good only for find(),
/// take() and destroying.
class TensorTrie {
 public:
  using Visit = std::function<void(std::int64_t index, const Tensor& element)>;
  using Combine = std::function<Tensor(Tensor, Tensor)>;

  bool is_empty() const { return !root_ && (!open_ || open_->used == 0); }
  /// The element, or null if it is unset.
  const Tensor* find(std::int64_t index) const;
  /// Visits the elements that are set, in order.
  void for_each(const Visit& visit) const;

  /// The shape of the elements that are set, if there are some and they all have the same one. The
  /// answer for each branch is cached until the branch changes.
  const Shape* common_shape() const;

  void set(std::int64_t index, Tensor element, MemoryBudget* budget,
           Compact compacts = Compact::yes);
  /// Unsets an element and returns it; without a value if it was unset.
  Tensor take(std::int64_t index, MemoryBudget* budget);
  /// Unsets the elements from `first` on.
  void truncate(std::int64_t first, MemoryBudget* budget);
  /// Takes in another trie's elements, visiting only the nodes that both tries have. An element
  /// that is set in both becomes combine() of the two, in either order.
  void merge(TensorTrie other, const Combine& combine, MemoryBudget* budget);

  static constexpr int bits_per_level = 4;
  static constexpr int fan_out = 1 << bits_per_level;

  struct Node : detail::Shared {
    std::uint32_t used = 0;  ///< A bit for each slot that holds something.
    /// For a branch: all the elements below it have been found to have one shape.
    mutable std::atomic<bool> has_one_shape = false;

    friend void intrusive_ptr_add_ref(const Node* node) { node->retain(); }
    friend void intrusive_ptr_release(const Node* node) { node->release(); }
  };
  using Link = boost::intrusive_ptr<Node>;

  template <class Content>
  struct NodeOf final : Node, Budgeted {
    std::array<Content, fan_out> slots;
  };
  using Leaf = NodeOf<Tensor>;
  using Branch = NodeOf<Link>;

 private:
  static constexpr std::int64_t none = -1;

  bool is_open(std::int64_t index) const { return (index & -fan_out) == open_index_; }

  /// Makes open_ the leaf of that index, which is null if there is none.
  void open(std::int64_t index, MemoryBudget* budget);
  /// Puts the open leaf back in the tree.
  void close(MemoryBudget* budget);
  const Node* leaf_in_tree(std::int64_t index) const;
  bool covers(std::int64_t index) const;
  void add_level(MemoryBudget* budget);

  Link root_, open_;
  std::int64_t open_index_ = none;  // That of the open leaf's first slot.
  int height_ = 0;                  // The levels of branches above the leaves.
};

}  // namespace sluice
