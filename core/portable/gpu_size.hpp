#pragma once

namespace miniclust {

/// Threads that fill a large GPU. A split of the work that decides the rounding follows this, and not the
/// device.
inline constexpr int gpu_filling_threads = 1 << 18;

}  // namespace miniclust
