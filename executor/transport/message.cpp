#include "executor/transport/message.h"

#include <cstring>

#include "core/support/errors.h"
#include "core/values/tensor_buffer.h"

namespace sluice {
namespace {

void put_word(std::string& bytes, std::uint64_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
}

void put_words(std::string& bytes, std::span<const std::int64_t> words) {
  put_word(bytes, words.size());
  for (const std::int64_t word : words) put_word(bytes, word);
}

class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes) : rest_(bytes) {}

  static void expect(bool holds) {
    if (holds) return;
    throw Error("a message from another task is damaged")
        .with_fix("run one version of Sluice in every process");
  }

  std::size_t left() const { return rest_.size(); }

  std::string_view take(std::size_t count) {
    expect(count <= left());
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  std::uint64_t word() {
    std::uint64_t word = 0;
    std::memcpy(&word, take(sizeof word).data(), sizeof word);
    return word;
  }

  std::vector<std::int64_t> words() {
    std::vector<std::int64_t> words;
    for (std::uint64_t count = word(); count > 0; --count) words.push_back(word());
    return words;
  }

 private:
  std::string_view rest_;
};

Tensor read_token(MessageReader& reader, MemoryBudget* memory) {
  const auto dtype = static_cast<DType>(reader.word());
  const Shape shape(reader.words());
  if (dtype == DType::unknown) return {};
  MessageReader::expect(is_plain(dtype) || dtype == DType::string);
  MessageReader::expect(static_cast<std::size_t>(shape.element_count()) <= reader.left());
  Tensor token = allocate_tensor(dtype, shape, memory);
  if (dtype == DType::string) {
    for (std::string& text : token.mutable_values<std::string>()) {
      StringBuffer::of_writable(token).assign(text, reader.take(reader.word()));
    }
  } else {
    const std::string_view elements = reader.take(token.size() * size_of(dtype));
    elements.copy(static_cast<char*>(token.mutable_data()), elements.size());
  }
  return token;
}

}  // namespace

std::string encode_transfer(const Transfer& transfer) {
  const Tensor& token = transfer.token;
  std::string bytes;
  put_word(bytes, transfer.fingerprint);
  put_words(bytes, transfer.key);
  put_word(bytes, static_cast<std::uint64_t>(token.dtype()));
  put_words(bytes, {token.shape().begin(), token.shape().end()});
  if (token.dtype() == DType::string) {
    for (const std::string& text : token.values<std::string>()) {
      put_word(bytes, text.size());
      bytes += text;
    }
  } else {
    bytes.append(static_cast<const char*>(token.data()), token.size() * size_of(token.dtype()));
  }
  return bytes;
}

Transfer decode_transfer(std::string_view bytes, MemoryBudget* memory) {
  MessageReader reader(bytes);
  Transfer transfer{reader.word(), reader.words(), read_token(reader, memory)};
  MessageReader::expect(reader.left() == 0);
  return transfer;
}

}  // namespace sluice
