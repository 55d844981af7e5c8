#pragma once

/// The files that a command is to write, which are checked before it does any work.

#include "options/arguments.h"
#include "terminal/console.h"

namespace sluice::cli {

/// What `-` is replaced by, where an option names a file to write.
inline constexpr const char* standard_output = "/dev/stdout";

/// Looks at -o, --fetch NAME=FILE, --trace, --view and --save, for whichever verb has them.
///
/// Throws Error if a file cannot be written, is named twice, or would replace an input of another
/// kind. Warns if its extension names another format. Replaces `-` by standard_output, and then
/// has the console print to standard error.
void prepare_outputs(Arguments& arguments, Console& console);

}  // namespace sluice::cli
