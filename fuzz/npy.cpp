/// Whatever is read as an .npy can be printed, and is read the same once it has been written.

#include <sluice/formats.h>

#include "fuzzer.h"

void sluice::fuzz::try_input(std::string_view bytes) {
  const Tensor tensor = decode_npy(bytes);
  to_string(tensor);
  Tensor again;
  succeeds([&] { again = decode_npy(encode_npy(tensor)); });
  require(identical(again, tensor), "an array survives being written");
}
