#include "output/output_files.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include <sluice/checkpoint.h>
#include <sluice/error.h>

#include "output/input_files.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

struct OutputFile {
  fs::path path;
  Content content;
};

std::string_view name_of(Content content) {
  constexpr std::array names = {"a GraphDef",     "a model",    "a checkpoint", "a .npy array",
                                "a .npz archive", "a web page", "a JSON trace", "a drawing"};
  return names.at(static_cast<std::size_t>(content));
}

/// Tells whether an extension is that of a well-known format, and not the one for this content.
bool names_another_format(std::string_view extension, Content content) {
  const std::map<std::string_view, Content> written_by_sluice = {
      {".pb", Content::graph_def},    {".pbtxt", Content::graph_def}, {".npy", Content::array},
      {".html", Content::page},       {".htm", Content::page},        {".json", Content::trace},
      {".svg", Content::drawing},     {".dot", Content::drawing},     {".gv", Content::drawing},
      {".index", Content::checkpoint}};
  const std::set<std::string_view> others = {
      ".meta", ".ckpt", ".onnx", ".tflite", ".h5",  ".hdf5", ".keras", ".pt",   ".safetensors",
      ".npz",  ".pkl",  ".mat",  ".csv",    ".tsv", ".txt",  ".xml",   ".yaml", ".png",
      ".jpg",  ".jpeg", ".pdf",  ".wav",    ".zip", ".gz",   ".tar"};
  const auto own = written_by_sluice.find(extension);
  return own != written_by_sluice.end() ? own->second != content : others.contains(extension);
}

void warn_of_misleading_name(const OutputFile& output) {
  if (output.content == Content::drawing) return;  // `draw` refuses any extension but its own.
  std::string extension = output.path.extension();
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const auto warn_that_it_is_not = [&](const std::string& suggested) {
    warn(fmt::format("'{}' will hold {}, not {}.", output.path.string(), name_of(output.content),
                     suggested));
  };
  if (names_another_format(extension, output.content)) {
    warn_that_it_is_not(fmt::format("the format that '{}' names", extension));
  } else if (output.content == Content::graph_def && output.path.stem() == "saved_model") {
    warn_that_it_is_not("a SavedModel");
  }
}

void check_replaces_its_own_kind(const OutputFile& output, const InputFiles& inputs) {
  const auto input = inputs.find(output.path);
  if (!input || input->content == output.content) return;
  throw Error(fmt::format("cannot write '{}': it is {}, which {} would replace",
                          output.path.string(), input->description, name_of(output.content)))
      .with_fix("name another file");
}

Content content_of_main_output(const std::string& verb) {
  if (verb == "view") return Content::page;
  return verb == "draw" ? Content::drawing : Content::graph_def;
}

/// Lists the outputs, and replaces `-` in the arguments.
std::vector<OutputFile> read_outputs(Arguments& arguments) {
  std::vector<OutputFile> outputs;
  bool has_dash = false;
  const auto add = [&](std::string path, Content content) {
    if (path == "-") {
      if (std::exchange(has_dash, true))
        throw UsageError("only one file can go to standard output");
      path = standard_output;
    }
    outputs.push_back({path, content});
    return path;
  };
  for (const auto& [option, content] :
       {std::pair("-o", content_of_main_output(arguments.verb())),
        std::pair("--trace", Content::trace), std::pair("--view", Content::page)}) {
    if (arguments.has(option) && !arguments.has("--saved-model"))
      arguments.set(option, {add(arguments.one(option), content)});
  }
  std::vector<std::string> fetches = arguments.all("--fetch");
  for (std::string& word : fetches) {
    const Fetch fetch = read_fetch(word);
    if (!fetch.file.empty()) word = fetch.name + "=" + add(fetch.file, Content::array);
  }
  arguments.set("--fetch", std::move(fetches));
  for (const std::string& word : arguments.all("--save")) {
    for (const FileToWrite& file : encode_checkpoint({}, read_save_prefix(word))) {
      add(file.path, Content::checkpoint);
    }
  }
  return outputs;
}

void check_model_folder(const Arguments& arguments) {
  const fs::path folder = arguments.one("-o");
  if (folder == "-") throw UsageError("a SavedModel is a folder, and cannot go to standard output");
  const InputFiles inputs(arguments);
  for (const char* part : {"saved_model.pb", "variables/variables.index"}) {
    const auto input = inputs.find(folder / part);
    if (!input) continue;
    throw Error(
        fmt::format("cannot write '{}': it is {}", (folder / part).string(), input->description))
        .with_fix("name another folder");
  }
}

bool is_standard_output(const OutputFile& output) {
  return output.path == standard_output || output.path == "/dev/fd/1";
}

}  // namespace

void prepare_outputs(Arguments& arguments, Console& console) {
  if (arguments.verb() == "train") return;  // The library looks after its folder.
  if (arguments.has("--saved-model") && arguments.has("-o")) check_model_folder(arguments);
  const std::vector<OutputFile> outputs = read_outputs(arguments);
  if (std::ranges::any_of(outputs, is_standard_output)) {
    console.print_to_standard_error();
  }
  // Only rank 0 writes, and the machines of the others need not have its folders.
  const bool leaves_writing_to_rank_0 =
      arguments.has("--mpi") && launched_rank().value_or("0") != "0";
  if (outputs.empty() || leaves_writing_to_rank_0) return;

  const InputFiles inputs(arguments);
  std::vector<fs::path> paths;
  for (const OutputFile& output : outputs) {
    check_replaces_its_own_kind(output, inputs);
    paths.push_back(output.path);
  }
  check_writable(paths);
  for (const OutputFile& output : outputs) warn_of_misleading_name(output);
}

}  // namespace sluice::cli
