#pragma once

/// The host functions: what compiled code leaves to C++. Each comment gives the words that one
/// takes, and then those that it leaves.

#include "executor/compiler/activation.h"

namespace sluice::ir {

using HostFunction = decltype(Host::run);

/// How a value that is given to a host function becomes a Tensor.
struct Passing {
  enum class Kind : std::uint8_t {
    constant,  ///< It takes no word.
    scalar,    ///< The word holds its bits.
    array,     ///< The word is the address of its elements, which are copied.
    shared,    ///< The word is its Cell.
    consumed,  ///< Likewise, and the Cell is given up.
  };

  Kind kind = Kind::constant;
  Type type = {};
  Tensor constant = {};
};

/// (operands) -> (results), each the bits of a scalar or else a Cell.
HostFunction kernel_host(std::shared_ptr<const Callee> callee, std::vector<Passing> operands,
                         std::vector<Type> results);
/// (value) -> (a new Cell).
HostFunction boxing_host(Passing value);
/// () -> (a new Cell), whose elements are yet to be written.
HostFunction allocating_host(Type type);
/// (Cell) -> (). Leaves it with elements that it does not share.
HostFunction unsharing_host();
/// (Cell, or 0) -> ().
HostFunction releasing_host();
/// (the address of the result, those of `count` operands) -> ().
HostFunction routine_host(std::shared_ptr<const Routine> routine, std::size_t count);

}  // namespace sluice::ir
