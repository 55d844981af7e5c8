#include "kernels/families.h"

namespace sluice {

OpRegistry standard_ops() {
  OpRegistry ops;
  // Ops that compute.
  add_arithmetic_ops(ops);

  // Ops that move data.

  // Ops on variables and containers.

  return ops;
}

}  // namespace sluice
