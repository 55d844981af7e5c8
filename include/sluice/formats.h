#pragma once

/// Graphs and tensors, to and from files and bytes. Everything here throws Error on bad input.

#include <cstddef>
#include <filesystem>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

struct LoadOptions {
  /// The most bytes that the graph's constants may hold; 0 for 80% of what the process may use.
  std::size_t max_memory = 0;
};

/// Reads a GraphDef, binary or text, which is recognised by its content and not by its name.
/// For a MetaGraph or a SavedModel, see load_model().
///
/// Names, edges, types and cycles are checked here, and frames when a run is planned. A node whose
/// op is not in `ops` loads, can be fed over, and is saved again as it was. Functions that nothing
/// calls are left out.
Graph load_graph(const std::filesystem::path& path, const OpRegistry& ops,
                 const LoadOptions& options = {});
/// Likewise, from the bytes of such a file, which need not outlive the call.
Graph decode_graph(std::string_view bytes, const OpRegistry& ops, const LoadOptions& options = {});

/// Tells whether a file has the format of a GraphDef, and is not a MetaGraph, a SavedModel, a
/// listing or something else. It is not checked for damage.
bool is_graph_def(const std::filesystem::path& path);

enum class Encoding { binary, text };

/// A GraphDef that TensorFlow can import. The same graph always gives the same bytes. A node whose
/// name TensorFlow would refuse is written under the nearest name that it accepts.
std::string encode_graph(const Graph& graph, Encoding encoding = Encoding::binary);
/// Writes a GraphDef, as text if the path ends in ".pbtxt". See write_files().
void save_graph(const Graph& graph, const std::filesystem::path& path);

/// A `limit` for list_nodes() that abridges nothing, so that the listing can be read back.
inline constexpr std::int64_t unabridged = INT64_MAX;
/// Lists the graph and its functions as text, one node to a line: `y: float32[2] = Mul(x, w)`. A
/// constant with more than `limit` elements is abridged.
std::string list_nodes(const Graph& graph, std::int64_t limit = 16);

/// Reads a .npy file of any version, byte order and memory order. float16 becomes float32.
Tensor load_npy(const std::filesystem::path& path);
Tensor decode_npy(std::string_view bytes);
/// Tensors by name.
using Arrays = std::map<std::string, Tensor>;
/// Reads the arrays of a .npz file, compressed or not.
Arrays load_npz(const std::filesystem::path& path);
/// A NumPy array of version 1.0, little-endian and in row order. bfloat16 becomes float32, and a
/// quantised type its integer.
std::string encode_npy(const Tensor& tensor);
/// See write_files().
void save_npy(const Tensor& tensor, const std::filesystem::path& path);

/// Reads a literal, such as `3`, `true`, `-inf`, `"text"` or `[[1, 2.5]]`, as a tensor of the given
/// type. Floats are rounded; an integer that does not fit, or a fraction for an integer, is an
/// Error. Without a type it takes the first of bool, int32, int64, float32 and string that suits.
Tensor parse_tensor(std::string_view literal, DType dtype = DType::unknown);

/// Serialized tf.Examples, as a vector of strings, from JSON or from protobuf's text format. JSON
/// is an object such as {"age": 41, "fare": 7.5, "tags": ["a", "b"]}, a list of them, or one to a
/// line. A number is a float if it, or another in its list, has a point or an exponent. A list of
/// lists is a feature list, which makes a tf.SequenceExample.
Tensor parse_examples(std::string_view text);
/// Likewise, from a file.
Tensor load_examples(const std::filesystem::path& path);

struct FileToWrite {
  std::filesystem::path path;
  std::string bytes;
};

/// The file that save_graph() would write.
FileToWrite graph_to_write(const Graph& graph, const std::filesystem::path& path);

/// Writes files all or nothing: each goes to a temporary name, and all are renamed once all are
/// complete. Concurrent calls for the same files take turns, so a reader never gets a mix.
///
/// A symbolic link is followed, even if its target does not exist yet. A read-only file is an
/// Error. A pipe, a device or an open descriptor, such as /dev/stdout, is written directly.
void write_files(const std::vector<FileToWrite>& files);
/// Likewise, but can be cancelled. A stop request before the first rename throws Error and leaves
/// the old files; a later one is ignored.
void write_files(const std::vector<FileToWrite>& files, const std::stop_token& stop);
/// Throws the Error that write_files() would for these paths, so that it can come before long work.
void check_writable(const std::vector<std::filesystem::path>& paths);

}  // namespace sluice
