#pragma once

// A stored file's `checksum` attribute covers what miniclust reads back from it: a model, or a saved state.
// HDF5's own checksums cover the names, shapes and numeric attributes, but not texts. Its Fletcher32 filter
// does not serve for the arrays, since ranks cannot write a filtered dataset each on its own.
//
// The checksum is a sum of terms, so any split of the rows over ranks gives the same.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/parallel/communicator.hpp"

namespace miniclust::app {

inline constexpr const char* checked_texts[] = {"kind", "deck", "parameters", "fingerprint", "column_names"};

bool is_checked_dataset(const std::string& name);

/// The terms of the dataset `name` for `rows` of `row_bytes` each, from row `first` on.
std::uint64_t checksum_of_rows(std::string_view name, GlobalId first, std::span<const std::byte> rows,
                               std::size_t row_bytes);
std::uint64_t checksum_of_text(std::string_view name, std::string_view text);

/// The sum of every rank's `terms`, as 16 hexadecimal digits. Collective.
std::string sum_as_text(const Communicator& comm, std::uint64_t terms);

}  // namespace miniclust::app
