#pragma once

namespace miniclust::app {

extern const char* const program_version;
/// The commit that was checked out for the build, or empty.
extern const char* const program_commit;
/// As in "GNU 12.2.0".
extern const char* const program_compiler;
/// The options with which the kernels were compiled, Kokkos's included.
extern const char* const program_flags;
extern const char* const program_kokkos_version;

}  // namespace miniclust::app
