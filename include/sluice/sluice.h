#pragma once

/// The whole API, but for <sluice/asio.h>.

#include <sluice/async.h>
#include <sluice/checkpoint.h>
#include <sluice/compare.h>
#include <sluice/complex.h>
#include <sluice/composite.h>
#include <sluice/control_flow.h>
#include <sluice/convert.h>
#include <sluice/custom_gradient.h>
#include <sluice/distributed.h>
#include <sluice/error.h>
#include <sluice/executor.h>
#include <sluice/formats.h>
#include <sluice/gradient_check.h>
#include <sluice/gradients.h>
#include <sluice/graph.h>
#include <sluice/masked.h>
#include <sluice/memory.h>
#include <sluice/model.h>
#include <sluice/observer.h>
#include <sluice/ops.h>
#include <sluice/optimizer.h>
#include <sluice/profile.h>
#include <sluice/ragged.h>
#include <sluice/registry.h>
#include <sluice/session.h>
#include <sluice/sparse.h>
#include <sluice/state.h>
#include <sluice/structured.h>
#include <sluice/summary.h>
#include <sluice/tensor.h>
#include <sluice/training.h>
#include <sluice/v1.h>
#include <sluice/viewer.h>
