#pragma once

namespace miniclust::app::h5 {

/// Starts HDF5 with no error printing, no file locks, and no clean-up at exit, which crashes after a failed
/// write. Call it before MPI starts too, or a parallel HDF5 hooks that clean-up into MPI_Finalize.
void start_library();

}  // namespace miniclust::app::h5
