#pragma once

#include <vector>

#include "miniapp/deck/key.hpp"

namespace miniclust::app {

/// The keys that every method has, after `method` itself.
std::vector<Key> common_keys();

/// The key of the methods that take weights. `effect` ends its help.
Key weights_key(const std::string& effect = "A whole number acts like so many copies.");

/// Appends the keys of `all`, but for the seed, the scaling and the box, which are among the common keys.
void add_keys(std::vector<Key>& keys, const std::vector<Parameter>& all);

/// The keys of the parameter structs of core, followed by `others`.
template <class... Params>
std::vector<Key> keys_of(const std::vector<Key>& others = {}) {
  std::vector<Key> keys;
  ([&](Params defaults) { add_keys(keys, parameters(defaults)); }(Params()), ...);
  keys.insert(keys.end(), others.begin(), others.end());
  return keys;
}

}  // namespace miniclust::app
