#pragma once

/// nanobind's conversions of the standard types. Every file must see the same ones.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace sluice::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

}  // namespace sluice::python
