#pragma once

#include <sstream>
#include <string>

#include "core/portable/types.hpp"

namespace miniclust {

/// Streams its arguments into one string, for messages.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

}  // namespace miniclust
