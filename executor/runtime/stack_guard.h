#pragma once

namespace sluice {

/// Throws Error if the calling thread has too little stack left to run one more nested loop or
/// call. On a stack that is not the thread's own, such as a fiber's, it cannot tell, and does
/// nothing.
void expect_stack_room();

}  // namespace sluice
