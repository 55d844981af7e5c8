#pragma once

#include <string_view>

#include <sluice/error.h>

#include "support/casters.h"

namespace sluice::python {

/// Has every sluice::Error that reaches Python raised as a sluice.Error.
void translate_errors();

/// The sluice.Error for a failure, not yet raised.
nb::object to_exception(const Error& failure);

/// A message or a listing, which may quote a file's bytes. Those that are not UTF-8 are escaped.
nb::str to_text(std::string_view bytes);

}  // namespace sluice::python
