// A libFuzzer target, which ci/check-fuzz-deck builds. Any text is either refused as bad input, or is a deck
// that survives being written out and read again.

#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "miniapp/deck/common_keys.hpp"
#include "miniapp/deck/deck.hpp"

namespace miniclust::app {
namespace {

/// Paths are plain texts here, so that no glob walks the file system.
std::vector<Key> fuzzed_keys() {
  std::vector<Key> keys = common_keys();
  for (Key& key : keys)
    if (key.text_form == Key::Text::input_path) key.text();
  return keys;
}

std::string resolve(const std::vector<Entry>& entries) {
  static const std::vector<Key> keys = fuzzed_keys();
  return Deck(keys, entries).yaml();
}

template <class Parse>
void check_round_trip(const Parse& parse) {
  std::string resolved;
  try {
    resolved = resolve(parse());
  } catch (const InputError&) {
    return;
  }
  const std::string again = resolve(parse_entries(resolved, "resolved"));
  if (again == resolved) return;
  std::cerr << "this deck:\n" << resolved << "reads back as:\n" << again;
  std::abort();
}

}  // namespace
}  // namespace miniclust::app

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace miniclust::app;
  const std::string text(data, data + size);
  check_round_trip([&] { return parse_entries(text, "run.yaml"); });
  check_round_trip([&] { return parse_value("input", text, "command line"); });
  return 0;
}
