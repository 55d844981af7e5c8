// This must not compile, and the error must name the trait.

#include <sluice/composite.h>

struct Plain {
  sluice::Value value;
};

auto slopes(sluice::Value y, const std::vector<Plain>& sources) { return gradients(y, sources); }
