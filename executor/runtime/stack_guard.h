#pragma once

namespace sluice {

/// Tells whether the calling thread has enough stack left to run one more nested loop or call. On a
/// stack that is not the thread's own, such as a fiber's, it cannot tell, and says yes.
bool has_stack_room();
/// Throws Error if not.
void expect_stack_room();

}  // namespace sluice
