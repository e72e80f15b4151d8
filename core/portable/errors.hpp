#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace miniclust {

/// Bad input or parameters. The library throws it on every rank of the communicator, with one text.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Streams its arguments into one string, for messages.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

}  // namespace miniclust
