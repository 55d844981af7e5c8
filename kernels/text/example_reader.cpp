#include "kernels/text/example_reader.h"

#include <bit>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "kernels/support/shapes.h"

namespace sluice {
namespace {

using Wire = google::protobuf::internal::WireFormatLite;

/// Reads the fields of one message in turn.
class FieldStream {
 public:
  explicit FieldStream(std::string_view message)
      : message_(message),
        input_(reinterpret_cast<const std::uint8_t*>(message.data()),
               static_cast<int>(message.size())) {
    expect(message.size() <= INT32_MAX);
  }

  bool is_done() const { return input_.CurrentPosition() == std::ssize(message_); }
  std::uint32_t tag() {
    const std::uint32_t tag = input_.ReadTag();
    expect(Wire::GetTagFieldNumber(tag) != 0);
    return tag;
  }
  void skip(std::uint32_t tag) { expect(Wire::SkipField(&input_, tag)); }

  /// T is std::string_view, float or std::int64_t.
  template <class T>
  T read() {
    if constexpr (std::is_same_v<T, float>) {
      std::uint32_t bits = 0;
      expect(input_.ReadLittleEndian32(&bits));
      return std::bit_cast<float>(bits);
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      std::uint64_t bits = 0;
      expect(input_.ReadVarint64(&bits));
      return static_cast<std::int64_t>(bits);
    } else {
      int size = 0;
      expect(input_.ReadVarintSizeAsInt(&size) && input_.Skip(size));
      return message_.substr(input_.CurrentPosition() - size, size);
    }
  }

 private:
  static void expect(bool holds) {
    if (!holds)
      throw Error("it is not a serialized tf.Example").with_fix("make it from JSON or text");
  }

  std::string_view message_;
  google::protobuf::io::CodedInputStream input_;
};

/// Calls visit(number, bytes) for each field that is a message or a string.
template <class F>
void for_each_submessage(std::string_view message, F visit) {
  for (FieldStream fields(message); !fields.is_done();) {
    const std::uint32_t tag = fields.tag();
    if (Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED) {
      visit(Wire::GetTagFieldNumber(tag), fields.read<std::string_view>());
    } else {
      fields.skip(tag);
    }
  }
}

/// Calls visit(bytes) for each field of that number.
template <class F>
void for_each_submessage(std::string_view message, int wanted, F visit) {
  for_each_submessage(message, [&](int number, std::string_view bytes) {
    if (number == wanted) visit(bytes);
  });
}

/// Numbers may be packed or not.
template <class T>
void append_listed(std::string_view list, ScratchVector<T>& values) {
  constexpr bool is_text = std::is_same_v<T, std::string_view>;
  constexpr auto wire_type = is_text                    ? Wire::WIRETYPE_LENGTH_DELIMITED
                             : std::is_same_v<T, float> ? Wire::WIRETYPE_FIXED32
                                                        : Wire::WIRETYPE_VARINT;
  for (FieldStream fields(list); !fields.is_done();) {
    const std::uint32_t tag = fields.tag();
    if (tag == Wire::MakeTag(1, wire_type)) {
      values.push_back(fields.read<T>());
    } else if (tag == Wire::MakeTag(1, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      for (FieldStream packed(fields.read<std::string_view>()); !packed.is_done();)
        values.push_back(packed.read<T>());
    } else {
      fields.skip(tag);
    }
  }
}

/// Tells whether the feature has a list at all.
template <class T>
bool append_feature(std::string_view feature, ScratchVector<T>& values) {
  constexpr std::array kinds = {"strings", "floats", "integers"};
  constexpr int wanted = std::is_same_v<T, std::string_view> ? 1 : std::is_same_v<T, float> ? 2 : 3;
  bool has_list = false;
  for_each_submessage(feature, [&](int number, std::string_view list) {
    if (number > std::ssize(kinds)) return;
    if (number != wanted) {
      throw error("it holds {}, but the model reads {}", kinds.at(number - 1), kinds[wanted - 1])
          .with_fix(R"(in JSON, write a float as 3.0, an integer as 3, and a string as "3")");
    }
    append_listed(list, values);
    has_list = true;
  });
  return has_list;
}

Error in_example(std::size_t example, const Error& failure) {
  return failure.with_problem(fmt::format("example {}: {}", example, failure.problem()));
}

}  // namespace

FeatureReader::FeatureReader(const KernelCall& call, std::span<const std::string> examples,
                             bool reads_lists, const std::vector<std::string_view>& keys)
    : call_(call),
      reads_lists_(reads_lists),
      example_count_(examples.size()),
      slots_(call),
      messages_(call) {
  for (const std::string_view key : keys) slots_.try_emplace(key, slots_.size());
  messages_.resize(examples.size() * slots_.size());
  std::size_t example = 0;
  // Of two entries with one key, the last counts.
  const auto note_entry = [&](std::string_view entry) {
    std::string_view key;
    std::string_view value;
    for_each_submessage(entry, [&](int number, std::string_view bytes) {
      if (number <= 2) (number == 1 ? key : value) = bytes;
    });
    if (const auto slot = slots_.find(key); slot != slots_.end())
      messages_[example * slots_.size() + slot->second] = value;
  };
  try {
    for (; example < examples.size(); ++example) {
      for_each_submessage(examples[example], reads_lists ? 2 : 1,
                          [&](std::string_view map) { for_each_submessage(map, 1, note_entry); });
    }
  } catch (const Error& failure) {
    throw in_example(example, failure);
  }
}

template <class T>
FeatureColumn FeatureReader::column_of(std::size_t slot) const {
  FeatureColumn column = {{std::vector(reads_lists_ ? 2 : 1, Positions(1, call_)), {}},
                          ScratchVector<bool>(call_)};
  std::vector<Positions>& splits = column.rows.splits;
  ScratchVector<T> values(call_);
  const auto add_row = [&](std::string_view feature) {
    const bool has_list = append_feature(feature, values);
    splits.back().push_back(std::ssize(values));
    return has_list;
  };
  for (std::size_t example = 0; example < example_count_; ++example) {
    try {
      const std::optional<std::string_view>& message = messages_[example * slots_.size() + slot];
      if (reads_lists_) {
        for_each_submessage(message.value_or(""), 1, add_row);
        splits[0].push_back(std::ssize(splits[1]) - 1);
      }
      column.is_present.push_back(reads_lists_ ? message.has_value()
                                               : add_row(message.value_or("")));
    } catch (const Error& failure) {
      throw in_example(example, failure);
    }
  }
  column.rows.values = vector_of(call_, values);
  return column;
}

FeatureColumn FeatureReader::column(std::string_view key, DType dtype) const {
  const std::size_t slot = slots_.at(key);
  if (dtype == DType::string) return column_of<std::string_view>(slot);
  return dispatch<Types<float, std::int64_t>>(dtype, [&]<class T>() { return column_of<T>(slot); });
}

}  // namespace sluice
