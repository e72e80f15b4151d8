// Preloaded by the tests, to stand in for file systems that they cannot mount. The variable FAULT chooses
// one.

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

namespace {

bool has_fault(const char* name) {
  const char* chosen = std::getenv("FAULT");
  return chosen != nullptr && std::strcmp(chosen, name) == 0;
}

int fail_with(int error) {
  errno = error;
  return -1;
}

}  // namespace

extern "C" int flock(int descriptor, int operation) {
  if (has_fault("no locks")) return fail_with(ENOLCK);
  if (has_fault("locks not supported")) return fail_with(524);  // The kernel's ENOTSUPP.
  return static_cast<int>(syscall(SYS_flock, descriptor, operation));
}

// Every output file is synchronised once on each rank that writes it.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the header has a reserved name.
extern "C" int fsync(int descriptor) {
  static int calls = 0;
  ++calls;
  if (has_fault("interrupt")) std::raise(SIGINT);
  if (has_fault(calls == 1 ? "full at first" : "full after the first")) return fail_with(ENOSPC);
  return static_cast<int>(syscall(SYS_fsync, descriptor));
}
