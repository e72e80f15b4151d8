#include "miniapp/files/checksum.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "miniapp/files/fingerprint.hpp"

namespace miniclust::app {

bool is_checked_dataset(const std::string& name) {
  return name.starts_with("/model/") || name.starts_with("/shared/") || name.starts_with("/rows/");
}

std::uint64_t checksum_of_rows(std::string_view name, GlobalId first, std::span<const std::byte> rows,
                               std::size_t row_bytes) {
  std::uint64_t salt = 0;
  for (const char letter : name) salt = fingerprint_term(0, salt + static_cast<unsigned char>(letter));
  constexpr std::size_t word_bytes = sizeof(std::uint64_t);
  GlobalId position = first * static_cast<GlobalId>((row_bytes + word_bytes - 1) / word_bytes);
  std::uint64_t sum = 0;
  for (std::size_t row = 0; row < rows.size(); row += row_bytes) {
    for (std::size_t at = 0; at < row_bytes; at += word_bytes) {
      std::uint64_t word = 0;
      std::memcpy(&word, &rows[row + at], std::min(word_bytes, row_bytes - at));
      sum += fingerprint_term(position++, word ^ salt);
    }
  }
  return sum;
}

std::uint64_t checksum_of_text(std::string_view name, std::string_view text) {
  return checksum_of_rows(name, 0, std::as_bytes(std::span(text)), 1);
}

std::string sum_as_text(const Communicator& comm, std::uint64_t terms) {
  std::uint64_t sum = 0;
  for (const std::uint64_t part : comm.all_gather(std::vector{terms})) sum += part;
  return fmt::format("{:016x}", sum);
}

}  // namespace miniclust::app
