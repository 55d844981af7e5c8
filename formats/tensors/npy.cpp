/// NumPy's .npy files: a mark, a version, the text of a Python dict, and then the elements.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include <boost/locale/encoding_utf.hpp>

#include <sluice/formats.h>

#include "core/support/errors.h"
#include "core/values/dispatch.h"
#include "core/values/storage.h"
#include "formats/io/files.h"
#include "formats/io/recognise.h"
#include "formats/io/scanner.h"

namespace sluice {
namespace {

constexpr std::string_view npy_mark = "\x93NUMPY";

Error damaged_npy(const std::string& problem) {
  return Error(problem).with_fix("the file is damaged: copy or save it again");
}

std::int64_t size_in(std::string_view word) {
  if (word.ends_with('L')) word.remove_suffix(1);  // As Python 2 wrote a long.
  const std::int64_t size = number_in<std::int64_t>(word).value_or(-1);
  if (size < 0) throw damaged_npy("a size in its header is not a number");
  return size;
}

/// How one element is stored.
struct ElementLayout {
  DType dtype = DType::unknown;
  char kind = 0;
  std::size_t bytes = 0;
  bool is_big_endian = false;
};

ElementLayout layout_of(std::string_view descr) {
  const bool has_order = descr.find_first_of("<>|=") == 0;
  const std::string_view code = descr.substr(has_order ? 1 : 0);
  const bool is_big_endian = descr.starts_with('>');
  for (const DType dtype : detail::type_table.dtypes) {
    const char* name = detail::info_of(dtype).npy;
    if (name != nullptr && code == name) return {dtype, code[0], size_of(dtype), is_big_endian};
  }
  if ((code.starts_with('S') || code.starts_with('U')) && code.size() < 12) {
    const auto letters = static_cast<std::size_t>(size_in(code.substr(1)));
    if (letters > 0)
      return {DType::string, code[0], letters * (code[0] == 'U' ? 4 : 1), is_big_endian};
  }
  throw error("its elements are {}, which Sluice does not read",
              code.starts_with('O') ? "Python objects" : fmt::format("of type '{}'", descr))
      .with_fix("save numbers, bools or strings: np.save(path, array.astype(np.float32))");
}

struct NpyHeader {
  ElementLayout element;
  bool is_column_order = false;
  Shape shape;
};

void expect_in_header(bool holds) {
  if (!holds) throw damaged_npy("its header cannot be read");
}

std::string_view take_string(Scanner& scanner) {
  const std::string_view word = scanner.word();
  expect_in_header(is_quoted(word));
  return word.substr(1, word.size() - 2);
}

Shape take_tuple(Scanner& scanner) {
  expect_in_header(scanner.take('('));
  Shape shape;
  while (!scanner.take(')')) {
    shape.push_back(size_in(scanner.word()));
    expect_in_header(scanner.take(',') || scanner.rest().starts_with(')'));
  }
  return shape;
}

NpyHeader parse_npy_header(std::string_view text) {
  NpyHeader header;
  Scanner scanner(text);
  std::vector<std::string_view> keys;
  expect_in_header(scanner.take('{'));
  while (!scanner.take('}')) {
    const std::string_view key = keys.emplace_back(take_string(scanner));
    expect_in_header(scanner.take(':'));
    if (key == "shape") {
      header.shape = take_tuple(scanner);
    } else if (key == "descr") {
      if (scanner.take('[')) throw Error("it is an array of records").with_fix("save one field");
      header.element = layout_of(take_string(scanner));
    } else {
      const std::string_view value = scanner.word();
      expect_in_header(value == "True" || value == "False");
      header.is_column_order = value == "True";
    }
    expect_in_header(scanner.take(',') || scanner.rest().starts_with('}'));
  }
  std::sort(keys.begin(), keys.end());
  expect_in_header(keys == std::vector<std::string_view>{"descr", "fortran_order", "shape"});
  expect_in_header(scanner.rest().empty());
  return header;
}

/// Reads the header, and leaves `bytes` at the elements.
NpyHeader take_npy_header(std::string_view& bytes) {
  const auto take = [&](std::size_t count) {
    if (bytes.size() < count) throw damaged_npy("it ends in its header");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  if (const FileKind kind = recognise(bytes); kind != FileKind::npy) {
    throw wrong_kind(kind, "a NumPy array");
  }
  const int version = static_cast<unsigned char>(take(npy_mark.size() + 2)[npy_mark.size()]);
  if (version < 1 || version > 3) throw error("it is an .npy of the unknown version {}", version);
  const std::string_view length_bytes = take(version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  return parse_npy_header(take(length));
}

/// The elements of an array whose first axis varies fastest, with the last doing so.
std::string in_row_order(std::string_view columns, const Shape& shape, std::size_t width) {
  std::vector<std::size_t> strides(shape.rank(), width);
  for (int axis = 1; axis < shape.rank(); ++axis)
    strides[axis] = strides[axis - 1] * shape[axis - 1];
  std::vector<std::int64_t> index(shape.rank());
  std::string rows;
  rows.reserve(columns.size());
  for (std::size_t offset = 0; rows.size() < columns.size();) {
    rows.append(columns.substr(offset, width));
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      offset += strides[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return rows;
}

std::string with_bytes_swapped(std::string bytes, std::size_t width) {
  for (char* word = bytes.data(); word != bytes.data() + bytes.size(); word += width) {
    std::reverse(word, word + width);
  }
  return bytes;
}

/// Strings are padded with zeros to one width, as bytes ('S') or as code points ('U').
std::string string_at(std::string_view stored, char kind) {
  std::string text(stored);
  if (kind == 'U') {
    std::u32string points(stored.size() / 4, 0);
    std::memcpy(points.data(), stored.data(), stored.size());
    text = boost::locale::conv::utf_to_utf<char>(points);
  }
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

Tensor tensor_of_rows(std::string_view rows, const NpyHeader& header) {
  const ElementLayout& element = header.element;
  Tensor tensor = allocate_tensor(element.dtype, header.shape, nullptr);
  auto stored = [&, offset = std::size_t{0}]() mutable {
    return rows.substr(std::exchange(offset, offset + element.bytes), element.bytes);
  };
  if (element.dtype == DType::string) {
    for (auto& text : tensor.mutable_values<std::string>())
      text = string_at(stored(), element.kind);
  } else if (element.dtype == DType::boolean) {
    std::copy(rows.begin(), rows.end(), tensor.mutable_values<bool>().begin());
  } else {
    std::copy(rows.begin(), rows.end(), static_cast<char*>(tensor.mutable_data()));
  }
  return element.dtype == DType::float16 ? tensor.converted(DType::float32) : tensor;
}

std::string npy_header_for(const std::string& descr, const Shape& shape) {
  constexpr std::size_t alignment = 64;
  std::string dict = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 descr, joined(shape), shape.rank() == 1 ? "," : "");
  const std::size_t unpadded = npy_mark.size() + 4 + dict.size() + 1;
  dict.append((alignment - unpadded % alignment) % alignment, ' ') += '\n';
  const std::array<char, 4> version_and_length = {1, 0, static_cast<char>(dict.size() % 256),
                                                  static_cast<char>(dict.size() / 256)};
  return std::string(npy_mark).append(version_and_length.data(), 4) + dict;
}

std::string encode_npy_strings(const Tensor& tensor) {
  std::size_t width = 1;
  for (const std::string& text : tensor.values<std::string>()) {
    if (text.ends_with('\0')) throw Error("an .npy cannot hold a string that ends in a zero byte");
    width = std::max(width, text.size());
  }
  std::string bytes = npy_header_for(fmt::format("|S{}", width), tensor.shape());
  for (const std::string& text : tensor.values<std::string>()) {
    bytes.append(text).append(width - text.size(), '\0');
  }
  return bytes;
}

}  // namespace

Tensor decode_npy(std::string_view bytes) {
  const NpyHeader header = take_npy_header(bytes);
  const ElementLayout& element = header.element;
  const auto count = static_cast<std::size_t>(header.shape.element_count());
  if (bytes.size() % element.bytes != 0 || bytes.size() / element.bytes != count) {
    throw damaged_npy(fmt::format("its header says {} with {} bytes to an element, but {} follow",
                                  header.shape, element.bytes, bytes.size()));
  }
  std::string rearranged;
  if (header.is_column_order) bytes = rearranged = in_row_order(bytes, header.shape, element.bytes);
  if (element.is_big_endian && element.kind != 'S') {
    const std::size_t word = element.kind == 'U' ? 4 : size_of(real_type_of(element.dtype));
    bytes = rearranged = with_bytes_swapped(std::string(bytes), word);
  }
  return tensor_of_rows(bytes, header);
}

Tensor load_npy(const std::filesystem::path& path) {
  try {
    return decode_npy(read_file(path, default_memory_limit() / 2));  // It is held twice.
  } catch (...) {
    throw failure_to_read(path);
  }
}

std::string encode_npy(const Tensor& tensor) {
  if (tensor.dtype() == DType::string) return encode_npy_strings(tensor);
  const DType dtype = tensor.dtype();
  // NumPy has no such types, so they are written as ones that hold all their values.
  if (dtype == DType::bfloat16) return encode_npy(tensor.converted(DType::float32));
  if (detail::info_of(dtype).kind == TypeKind::quantized) return encode_npy(as_integers(tensor));
  if (const char* name = detail::info_of(dtype).npy) {
    return npy_header_for(fmt::format("{}{}", size_of(dtype) == 1 ? '|' : '<', name),
                          tensor.shape())
        .append(static_cast<const char*>(tensor.data()), tensor.size() * size_of(dtype));
  }
  throw error("an .npy cannot hold {}", to_string(tensor))
      .with_fix("take numbers, bools or strings out of it first");
}

void save_npy(const Tensor& tensor, const std::filesystem::path& path) {
  std::vector<FileToWrite> files;
  files.push_back({path, encode_npy(tensor)});
  write_files(files);
}

}  // namespace sluice
