/// NumPy's .npz: a zip archive of .npy files.

#include <array>
#include <memory>

#include <minizip/unzip.h>

#include <sluice/formats.h>
#include <sluice/memory.h>

#include "core/support/errors.h"
#include "formats/io/files.h"

namespace sluice {
namespace {

Error damaged_archive() {
  return Error("it is not a whole zip archive").with_fix("save it again with numpy.savez");
}

/// Takes the member's bytes from `room`.
std::string read_member(unzFile archive, std::size_t& room) {
  if (unzOpenCurrentFile(archive) != UNZ_OK) throw damaged_archive();
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (const int count = unzReadCurrentFile(archive, chunk.data(), chunk.size())) {
    if (count < 0) throw damaged_archive();
    if (bytes.append(chunk.data(), count).size() > room)
      throw Error("its arrays are past the memory limit", Error::Kind::out_of_memory);
  }
  if (unzCloseCurrentFile(archive) != UNZ_OK) throw damaged_archive();  // This checks the CRC.
  room -= bytes.size();
  return bytes;
}

std::string member_name(unzFile archive) {
  std::string name(UINT16_MAX, '\0');
  unz_file_info64 info{};
  if (unzGetCurrentFileInfo64(archive, &info, name.data(), name.size(), nullptr, 0, nullptr, 0) !=
      UNZ_OK)
    throw damaged_archive();
  name.resize(info.size_filename);
  return name;
}

}  // namespace

Arrays load_npz(const std::filesystem::path& path) try {
  errno = 0;
  const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen64(path.c_str()), unzClose);
  if (!archive)
    throw errno == ENOENT || errno == EACCES ? failure_to_open(path) : damaged_archive();
  Arrays arrays;
  std::size_t room = default_memory_limit() / 2;  // An array is held twice.
  for (int status = unzGoToFirstFile(archive.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive.get())) {
    if (status != UNZ_OK) throw damaged_archive();
    const std::string name = member_name(archive.get());
    if (!name.ends_with(".npy")) throw error("it holds '{}', which is not an array", name);
    try {
      const Tensor array = decode_npy(read_member(archive.get(), room));
      if (!arrays.emplace(name.substr(0, name.size() - 4), array).second)
        throw Error("it comes twice");
    } catch (const Error& failure) {
      throw in_context(fmt::format("its member '{}'", name), failure);
    }
  }
  return arrays;
} catch (...) {
  throw failure_to_read(path);
}

}  // namespace sluice
