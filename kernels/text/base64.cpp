/// Base64 in the alphabet that is safe in URLs, which has - and _ for + and /.

#include <algorithm>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

namespace streams = boost::archive::iterators;
using Base64Encoder = streams::base64_from_binary<streams::transform_width<const char*, 6, 8>>;
using Base64Decoder = streams::transform_width<streams::binary_from_base64<const char*>, 8, 6>;

Tensor encode_base64(KernelCall& call, bool pads) {
  return map_elements<std::string>(call, call.input(0), [&](std::string_view bytes) {
    ScratchString text(Base64Encoder(bytes.begin()), Base64Encoder(bytes.end()), call);
    std::ranges::replace(text, '+', '-');
    std::ranges::replace(text, '/', '_');
    while (pads && text.size() % 4 != 0) text += '=';
    return text;
  });
}

Tensor decode_base64(KernelCall& call) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  return map_elements<std::string>(call, call.input(0), [&](std::string_view given) {
    ScratchString text(given.substr(0, given.find_last_not_of('=') + 1), call);
    if (text.size() % 4 == 1 || text.find_first_not_of(alphabet) != ScratchString::npos) {
      throw error("'{}' is not base64 for URLs", given.substr(0, 40))
          .with_fix("write - for + and _ for /, with no spaces or line ends");
    }
    std::ranges::replace(text, '-', '+');
    std::ranges::replace(text, '_', '/');
    ScratchString bytes(text.size() * 3 / 4, '\0', call);
    std::copy_n(Base64Decoder(text.c_str()), bytes.size(), bytes.begin());
    return bytes;
  });
}

}  // namespace

void add_base64_ops(OpRegistry& ops) {
  ops.add({.name = "EncodeBase64",
           .inputs = {"input: string"},
           .outputs = {"output: string"},
           .defaults = {{"pad", false}},
           .shape = same_shape_as<0>,
           .kernel = with_attrs<encode_base64>("pad")});
  ops.add({.name = "DecodeBase64",
           .inputs = {"input: string"},
           .outputs = {"output: string"},
           .shape = same_shape_as<0>,
           .kernel = decode_base64});
}

}  // namespace sluice
