#pragma once

// Kokkos as the commands see it, without its headers.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "miniapp/run/launch.hpp"

namespace miniclust::app {

struct Device {
  std::string backend;              ///< As in "OpenMP" or "Cuda".
  std::string name;                 ///< Of the GPU, or empty.
  int threads = 1;                  ///< On the host.
  std::optional<double> gpu_bytes;  ///< All that the GPU has.
  std::string identity;             ///< Tells the GPUs of a host apart, whichever of them a rank can see.
};

/// Starts Kokkos with its own `arguments`, on one GPU a rank and this rank's share of the cores.
Device start_kokkos(std::vector<std::string> arguments, const NodePlace& place);
/// Does nothing if Kokkos is not running.
void stop_kokkos();

/// The most bytes that Kokkos has held in device memory.
std::int64_t peak_device_bytes();

/// The single-precision values that one instruction of the kernels takes; 1 on a GPU.
int vector_width();

/// As in "Kokkos 5.2.2 (OpenMP)".
std::string kokkos_description();

}  // namespace miniclust::app
