#pragma once

#include <cstdint>
#include <functional>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <sluice/tensor.h>

#include "core/memory.h"

namespace sluice {

/// A persistent, sparse array of tensors, with indices from 0 to 2^31.
///
/// It is a 16-way radix trie whose nodes are shared between copies, so a copy costs O(1). A change
/// copies the shared nodes on the path to its element and updates the others in place, in O(log n)
/// either way. Unset elements take no room: no node is empty. New nodes are charged to the budget
/// given. If a change throws, the trie is good only for find(), take() and destroying.
class TensorTrie {
 public:
  using Visit = std::function<void(std::int64_t index, const Tensor& element)>;
  using Combine = std::function<Tensor(Tensor, Tensor)>;

  /// The element, or null if it is unset.
  const Tensor* find(std::int64_t index) const;
  /// Visits the elements that are set, in order.
  void for_each(const Visit& visit) const;

  void set(std::int64_t index, Tensor element, MemoryBudget* budget);
  /// Unsets an element and returns it; without a value if it was unset.
  Tensor take(std::int64_t index, MemoryBudget* budget);
  /// Unsets the elements from `first` on.
  void truncate(std::int64_t first, MemoryBudget* budget);
  /// Takes in another trie's elements, visiting only the nodes that both tries have. An element
  /// that is set in both becomes combine() of the two, in either order.
  void merge(TensorTrie other, const Combine& combine, MemoryBudget* budget);

  struct Node : detail::Shared {
    std::uint32_t used = 0;  ///< A bit for each slot that holds something.

    friend void intrusive_ptr_add_ref(const Node* node) { node->retain(); }
    friend void intrusive_ptr_release(const Node* node) { node->release(); }
  };

 private:
  bool covers(std::int64_t index) const;
  void add_level(MemoryBudget* budget);

  boost::intrusive_ptr<Node> root_;
  int height_ = 0;  // The levels of branches above the leaves.
};

}  // namespace sluice
