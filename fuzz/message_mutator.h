#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <google/protobuf/unknown_field_set.h>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace sluice::fuzz {

/// Changes one field deep in a protobuf message, and keeps the lengths around it right. Changing
/// bytes blindly would seldom give a graph that loads, and so seldom reach a kernel.
class MessageMutator {
 public:
  /// A word among the `keywords` is likely to be replaced by another of them.
  MessageMutator(const std::vector<std::string>& keywords, unsigned seed)
      : keywords_(keywords), random_(seed) {}

  std::size_t mutate(std::uint8_t* data, std::size_t size, std::size_t max_size) {
    std::string bytes(data, data + size);
    if (below(8) == 0 || !mutate_message(bytes) || bytes.size() > max_size) {
      return LLVMFuzzerMutate(data, size, max_size);
    }
    return std::copy(bytes.begin(), bytes.end(), data) - data;
  }

 private:
  using Fields = google::protobuf::UnknownFieldSet;
  using Field = google::protobuf::UnknownField;

  int below(std::size_t count) { return static_cast<int>(random_() % count); }

  std::int64_t odd_number(std::int64_t former) {
    constexpr std::array<std::int64_t, 10> extremes = {255,       65536,     INT32_MAX, INT32_MIN,
                                                       1LL << 31, 1LL << 32, 1LL << 62, INT64_MAX,
                                                       INT64_MIN, -1};
    if (below(4) == 0) return extremes[below(extremes.size())];
    return below(2) == 0 ? below(12) - 2 : former ^ 1 << below(3);
  }

  /// Tells whether the bytes were a message.
  bool mutate_message(std::string& bytes) {
    Fields fields;
    if (!fields.ParseFromString(bytes) || fields.empty()) return false;
    const int index = below(fields.field_count());
    Field& field = *fields.mutable_field(index);
    note_name_among(fields);
    if (const int choice = below(32); choice == 0) {
      fields.DeleteSubrange(index, 1);
    } else if (choice == 1) {
      fields.AddField(Field(field));
    } else if (field.type() == Field::TYPE_VARINT) {
      field.set_varint(odd_number(static_cast<std::int64_t>(field.varint())));
    } else if (field.type() == Field::TYPE_LENGTH_DELIMITED) {
      mutate_string(*field.mutable_length_delimited());
    }
    return fields.SerializeToString(&bytes);
  }

  /// Remembers the name of some node, if these are nodes, for an edge to be moved to.
  void note_name_among(const Fields& fields) {
    const Field& other = fields.field(below(fields.field_count()));
    Fields node;
    if (name_.empty() && other.type() == Field::TYPE_LENGTH_DELIMITED &&
        node.ParseFromString(other.length_delimited()) && node.field_count() > 2 &&
        node.field(0).type() == Field::TYPE_LENGTH_DELIMITED) {
      name_ = node.field(0).length_delimited();
    }
  }

  void mutate_string(std::string& bytes) {
    const bool is_word = std::all_of(bytes.begin(), bytes.end(), [](char c) { return c > ' '; });
    if (!is_word && mutate_message(bytes)) return;
    if (std::binary_search(keywords_.begin(), keywords_.end(), bytes)) {
      bytes = keywords_[below(keywords_.size())];
    } else if (is_word && !bytes.empty() && below(4) != 0) {
      bytes = name_;
    } else if (bytes.size() >= 4 && bytes.size() % 4 == 0 && below(2) == 0) {
      const auto number = static_cast<std::int32_t>(odd_number(0));
      bytes.replace(4 * below(bytes.size() / 4), 4, reinterpret_cast<const char*>(&number), 4);
    } else {
      const std::size_t size = bytes.size();
      bytes.resize(size + 16);
      bytes.resize(
          LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, size + 16));
    }
  }

  const std::vector<std::string>& keywords_;  // In order.
  std::minstd_rand random_;
  std::string name_;
};

}  // namespace sluice::fuzz
