#include "kernels/families.h"

namespace sluice {

OpRegistry standard_ops() {
  OpRegistry ops;
  // Ops that compute.

  // Ops that move data.

  // Ops on variables and containers.

  return ops;
}

}  // namespace sluice
