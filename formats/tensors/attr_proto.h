#pragma once

/// Types, shapes, tensors and attrs, to and from their messages.

#include <sluice/formats.h>

#include "core/values/memory.h"
#include "sluice_graph.pb.h"

namespace sluice {

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

/// A reference type gives the type that it refers to. Throws Error if the number is no type's.
DType read_dtype(int number);
inline proto::Type type_number(DType dtype) { return static_cast<proto::Type>(dtype); }

PartialShape read_shape(const proto::Shape& message);
void write_shape(const PartialShape& shape, proto::Shape& message);

MemoryBudget::Owner budget_for(const LoadOptions& options);

/// Numbers or bools, from their bytes. Throws Error if those are too few or too many.
Tensor read_content(std::string_view content, DType dtype, Shape shape, MemoryBudget& budget);
/// Throws Error if the message is damaged, or before allocating more than the budget allows.
Tensor read_tensor(const proto::Tensor& message, MemoryBudget& budget);
void write_tensor(const Tensor& tensor, proto::Tensor& message);

/// A value that no Attr can hold comes back as an OpaqueAttr, which is written as it was read.
Attr read_attr(const proto::Attr& message, MemoryBudget& budget);
void write_attr(const Attr& attr, proto::Attr& message);

}  // namespace sluice
