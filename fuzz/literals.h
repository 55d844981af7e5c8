#pragma once

/// Random choices, and random values as a listing writes them. Small values are the most common,
/// since they let a graph run on; the rest are at the limits of their types.

#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::fuzz {

class Chooser {
 public:
  explicit Chooser(unsigned seed) : engine_(seed) {}

  std::size_t below(std::size_t limit) { return engine_() / 16 % limit; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }
  /// The items must not be empty.
  template <class Items>
  auto& among(Items& items) {
    return *std::next(items.begin(), below(items.size()));
  }
  std::string word(std::initializer_list<const char*> words) { return among(words); }

 private:
  std::minstd_rand engine_;
};

inline std::string random_dtype(Chooser& choose) {
  if (!choose.one_in(3)) return choose.word({"float32", "float64", "int32", "int64"});
  return choose.word({"bool", "uint8", "int8", "int16", "uint64", "complex64", "string"});
}

inline std::string random_element(Chooser& choose, std::string_view dtype) {
  if (dtype == "bool") return choose.word({"true", "false"});
  if (dtype == "string") return choose.word({R"("")", R"("a")", R"("loop")"});
  if (dtype.starts_with("uint")) return choose.word({"0", "1", "2", "255"});
  if (!choose.one_in(5)) return choose.word({"0", "1", "2", "3", "-1"});
  if (dtype.starts_with("float")) return choose.word({"nan", "inf", "-inf", "-0.0", "1e38", "0.5"});
  if (dtype == "int32") return choose.word({"2147483647", "-2147483648", "65536", "-2"});
  if (dtype != "int64") return choose.word({"127", "-128"});
  return choose.word({"9223372036854775807", "-9223372036854775808", "4294967296", "-2"});
}

/// As in "int32[2] [0, -1]".
inline std::string random_tensor(Chooser& choose, const std::string& dtype) {
  const auto element = [&] { return random_element(choose, dtype); };
  const auto pair = [&] { return "[" + element() + ", " + element() + "]"; };
  switch (choose.below(10)) {
    case 0:
      return dtype + choose.word({"[0] []", "[0, 2] []", "[2, 0] []"});
    case 1:
      return dtype + "[1] [" + element() + "]";
    case 2:
      return dtype + "[2] " + pair();
    case 3:
      return dtype + "[2, 2] [" + pair() + ", " + pair() + "]";
    default:
      return dtype + "[] " + element();
  }
}

inline std::string random_shape(Chooser& choose) {
  return choose.word(
      {"[]", "[]", "[...]", "[?]", "[2]", "[0]", "[1]", "[2, 2]", "[?, 2]", "[3, ?]"});
}

/// A value of the same kind as an attr's. Functions and lists stay as they are.
inline std::string random_attr_like(Chooser& choose, const std::string& former) {
  if (former == "true" || former == "false") return former == "true" ? "false" : "true";
  if (former.starts_with("shape")) return "shape" + random_shape(choose);
  if (former.starts_with('"')) return random_element(choose, "string");
  if (former.find_first_of("@[") != std::string::npos) return former;
  if (former.find_first_not_of("-0123456789") == std::string::npos) {
    return random_element(choose, "int64");
  }
  const bool is_float = former.find('.') != std::string::npos;
  return is_float ? choose.word({"0.0", "-1.0", "1.0e38"}) : random_dtype(choose);
}

}  // namespace sluice::fuzz
