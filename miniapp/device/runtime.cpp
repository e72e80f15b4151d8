#include "miniapp/device/runtime.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/portable/errors.hpp"
#include "core/portable/simd.hpp"
#include "core/portable/views.hpp"

namespace miniclust::app {
namespace {

namespace tools = Kokkos::Tools::Experimental;

struct {
  std::int64_t held = 0;
  std::int64_t peak = 0;
  tools::EventSet user_tool{};
} memory;

template <int Sign>
void count_bytes(Kokkos::Tools::SpaceHandle space, const char* label, const void* data, std::uint64_t bytes) {
  if (std::strcmp(space.name, MemorySpace::name()) == 0) {
    memory.held += Sign * static_cast<std::int64_t>(bytes);
    memory.peak = std::max(memory.peak, memory.held);
  }
  const auto chained = Sign > 0 ? memory.user_tool.allocate_data : memory.user_tool.deallocate_data;
  if (chained != nullptr) chained(space, label, data, bytes);
}

void set_unless_given(const char* variable, const std::string& value) { setenv(variable, value.c_str(), 0); }

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

template <class Properties>
void describe_gpu(Device& device, const Properties& properties) {
  device.name = properties.name;
  device.gpu_bytes = static_cast<double>(properties.totalGlobalMem);
  device.identity = concat(properties.pciDomainID, ":", properties.pciBusID, ":", properties.pciDeviceID);
  // The slices of a divided GPU share its address.
  if constexpr (requires { properties.uuid.bytes; })
    device.identity.append(properties.uuid.bytes, sizeof properties.uuid.bytes);
}

}  // namespace

Device start_kokkos(std::vector<std::string> arguments, const NodePlace& place) {
  // Kokkos deals GPUs out by this local rank, which not every launcher exports.
  set_unless_given("MPI_LOCALRANKID", std::to_string(place.rank));
  // Ranks that are not bound would each start a thread on every core.
  if (!is_set("OMP_NUM_THREADS") && !is_set("OMP_PROC_BIND") && !is_set("OMP_PLACES") &&
      std::ranges::none_of(arguments,
                           [](const std::string& a) { return a.starts_with("--kokkos-num-threads"); }))
    set_unless_given("KOKKOS_NUM_THREADS", std::to_string(place.cores));
  // This states OpenMP's default, about which Kokkos would otherwise warn on every rank.
  set_unless_given("OMP_PROC_BIND", "false");

  arguments.insert(arguments.begin(), "miniclust");
  std::vector<char*> pointers(arguments.size() + 1, nullptr);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& argument) { return argument.data(); });
  int count = static_cast<int>(arguments.size());
  Kokkos::initialize(count, pointers.data());
  memory.user_tool = tools::get_callbacks();
  tools::set_allocate_data_callback(count_bytes<1>);
  tools::set_deallocate_data_callback(count_bytes<-1>);

  Device device{ExecSpace::name(), "", Kokkos::DefaultHostExecutionSpace().concurrency(), std::nullopt, ""};
#if defined(KOKKOS_ENABLE_CUDA)
  describe_gpu(device, ExecSpace().cuda_device_prop());
#elif defined(KOKKOS_ENABLE_HIP)
  describe_gpu(device, ExecSpace::hip_device_prop());
#endif
  return device;
}

void stop_kokkos() {
  if (Kokkos::is_initialized()) Kokkos::finalize();
}

std::int64_t peak_device_bytes() { return memory.peak; }

int vector_width() { return pack_width<float>; }

std::string kokkos_description() {
  return concat("Kokkos ", KOKKOS_VERSION_MAJOR, ".", KOKKOS_VERSION_MINOR, ".", KOKKOS_VERSION_PATCH, " (",
                ExecSpace::name(), ")");
}

}  // namespace miniclust::app
