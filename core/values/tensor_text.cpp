#include <iomanip>
#include <sstream>

#include "core/support/errors.h"
#include "core/values/dispatch.h"
#include "core/values/storage.h"

namespace sluice {
namespace {

std::string element_text(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::string) {
    return escape_controls(
        (std::ostringstream() << std::quoted(tensor.values<std::string>()[index])).str());
  }
  if (is_complex(tensor.dtype())) {
    return dispatch<Complexes>(tensor.dtype(), [&]<class T>() {
      const T number = tensor.values<T>()[index];
      return fmt::format("{}{:+}j", number.real(), number.imag());
    });
  }
  Tensor number = as_integers(tensor.view(index, {}));
  if (Halves::contains(number.dtype())) number = number.converted(DType::float32);
  const std::string text = dispatch<PlainTypes>(
      number.dtype(), [&]<class T>() { return fmt::format("{}", number.item<T>()); });
  return text == "-nan" ? "nan" : text;  // The sign of a NaN varies with the processor.
}

/// Writes nested lists, leaving out the middle of long axes if the tensor has too many elements.
class Printer {
 public:
  Printer(const Tensor& tensor, std::int64_t limit)
      : tensor_(tensor), remaining_(limit), abridged_(tensor.size() > limit) {}

  /// The `count` elements from `first` on, which span the axes from `axis` on.
  std::string text(int axis, std::int64_t first, std::int64_t count) {
    if (axis == tensor_.rank()) {
      --remaining_;
      return element_text(tensor_, first);
    }
    const std::int64_t size = tensor_.shape()[axis];
    std::string result = "[";
    for (std::int64_t i = 0; i < size; ++i) {
      if (i > 0) result += ", ";
      if (remaining_ <= 0) return result + "...]";
      if (abridged_ && i == kept_at_each_end && size > 2 * kept_at_each_end) {
        result += "..., ";
        i = size - kept_at_each_end;
      }
      result += text(axis + 1, first + i * (count / size), count / size);
    }
    return result + "]";
  }

 private:
  static constexpr std::int64_t kept_at_each_end = 3;

  const Tensor& tensor_;
  std::int64_t remaining_;
  bool abridged_;
};

}  // namespace

std::string to_string(const Tensor& tensor, std::int64_t limit) {
  if (!tensor.has_value()) return "(no value)";
  if (const Object* object = object_in(tensor)) return "<" + object->describe() + ">";
  if (tensor.size() == 0) return "[]";
  return Printer(tensor, limit).text(0, 0, tensor.size());
}

std::string describe(const Tensor& tensor) {
  return tensor.has_value() ? fmt::format("{}{}", tensor.dtype(), tensor.shape()) : "no value";
}

Shape index_of_element(const Shape& shape, std::int64_t position) {
  Shape index = shape;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << to_string(tensor);
}
std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << to_string(shape); }
std::ostream& operator<<(std::ostream& out, const PartialShape& shape) {
  return out << to_string(shape);
}
std::ostream& operator<<(std::ostream& out, DType dtype) { return out << to_string(dtype); }

}  // namespace sluice
