#include "miniapp/run/points.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/portable/errors.hpp"
#include "miniapp/files/column_names.hpp"
#include "miniapp/files/fingerprint.hpp"
#include "miniapp/files/snapshot.hpp"
#include "miniapp/run/precision.hpp"

namespace miniclust::app {
namespace {

/// A table with more columns than this, and than rows, was probably written d x n.
constexpr GlobalId suspicious_width = 8;

GenerateParams generator_of(const Job& job) {
  const Deck& deck = job.deck;
  for (const char* key : {"input.file", "input.dataset", "input.columns", "input.transpose", "input.frame"})
    if (deck.given(key)) deck.fail(key, "does not go with input.generate; give one or the other");
  const auto params = deck.read<GenerateParams>();
  check_params(params);
  return params;
}

/// A table of one value a point. A bare name, such as Masses, stands for that dataset of each particle type
/// in use.
Table open_column(Job& job, const std::string& key, const std::string& column_key) {
  TableLayout layout;
  layout.datasets = job.deck.texts(key);
  if (const std::string name = layout.datasets.front();
      layout.datasets.size() == 1 && name.find('/') == std::string::npos) {
    std::vector<std::string> typed;
    for (const auto& datasets : split_by_particle_type(job.deck.texts("input.dataset")))
      if (const auto group = particle_group(datasets.front())) typed.push_back(*group + "/" + name);
    if (!typed.empty() && !job.input().has(name)) layout.datasets = typed;
  }
  layout.columns_key = column_key.empty() ? "a dataset of its own" : column_key;
  if (!column_key.empty()) layout.columns = job.deck.texts(column_key);
  Observer silent;
  const auto open = [&] { return Table(job.comm, job.deck.texts("input.file"), layout, silent); };
  Table table = open();
  if (table.rows() != job.points && table.stored_columns() == job.points) {
    layout.transpose = true;
    table = open();
  }
  if (table.rows() != job.points || table.columns() != 1)
    job.deck.fail(key, fmt::format("needs one value for each of {} points, but {} is {} x {}", job.points,
                                   table.name(), table.rows(), table.columns()));
  return table;
}

void refuse_part_of_pandas_table(const Job& job, const Table& table) {
  job.comm.share_input_errors([&] {
    std::vector<std::string> blocks =
        job.comm.rank() == 0 ? table.other_blocks() : std::vector<std::string>();
    for (const Entry& entry : job.deck.entries())
      for (const std::string& value : entry.values)
        std::erase_if(blocks,
                      [&](const std::string& block) { return absolute_name(block) == absolute_name(value); });
    if (!blocks.empty())
      throw InputError(
          fmt::format("{} is only part of a pandas table, which has more numbers in {}; name those too, or "
                      "convert the file with miniclust-import",
                      table.name(), fmt::join(blocks, ", ")));
  });
}

/// Calls `use(row, value)` for each of `rows` that was not skipped.
template <class Use>
void for_kept_rows(const Job& job, const Table& table, RowRange rows, const Use& use) {
  auto skip = job.skipped.begin();
  job.comm.share_input_errors([&] {
    table.read_blocks<double>(rows, [&](GlobalId row, std::span<double> block) {
      for (const double value : block) {
        if (skip != job.skipped.end() && rows.first + *skip == row)
          ++skip;
        else
          use(row, value);
        ++row;
      }
    });
  });
}

/// Finds the columns that have one value throughout.
class ConstantColumns {
 public:
  explicit ConstantColumns(int columns) : low_(columns, Key::unbounded), high_(columns, -Key::unbounded) {
    for (int column = 0; column < columns; ++column) undecided_.push_back(column);
  }

  template <class Real>
  void add(std::span<const Real> block) {
    std::erase_if(undecided_, [&](std::size_t column) {
      for (std::size_t i = column; i < block.size() && !(low_[column] < high_[column]); i += low_.size()) {
        low_[column] = std::min<double>(low_[column], block[i]);
        high_[column] = std::max<double>(high_[column], block[i]);
      }
      return low_[column] < high_[column];
    });
  }

  std::vector<int> over_all_ranks(const Communicator& comm) {
    comm.all_reduce(std::span(low_), Combine::min);
    comm.all_reduce(std::span(high_), Combine::max);
    std::erase_if(undecided_, [&](int column) { return low_[column] != high_[column]; });
    return undecided_;
  }

 private:
  std::vector<double> low_;
  std::vector<double> high_;
  std::vector<int> undecided_;
};

template <class Real>
bool all_finite(std::span<const Real> values) {
  int bad = 0;
  for (const Real value : values)
    bad |= static_cast<int>(!(std::abs(value) <= std::numeric_limits<Real>::max()));
  return bad == 0;
}

template <class Real>
std::uint64_t fingerprint_of(std::span<const Real> values, GlobalId first) {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  std::uint64_t sum = 0;
  for (GlobalId i = 0; i < std::ssize(values); ++i)
    sum += fingerprint_term(first + i, std::bit_cast<Bits>(values[i]));
  return sum;
}

/// Refuses or removes the rows of `narrow` that are not finite. `first` is the block's first row.
template <class Stored, class Real>
void drop_bad_rows(Job& job, GlobalId first, std::span<const Stored> stored, std::vector<Real>& narrow) {
  const std::size_t width = job.dimensions;
  const bool skip = job.deck.is("input.bad_rows", "skip");
  std::size_t kept = 0;
  for (std::size_t start = 0; start < stored.size(); start += width) {
    const GlobalId row = first + static_cast<GlobalId>(start / width);
    if (all_finite(std::span<const Real>(narrow).subspan(start, width))) {
      for (std::size_t column = 0; column < width; ++column) narrow[kept++] = narrow[start + column];
    } else if (all_finite(stored.subspan(start, width))) {
      throw InputError(job.point_table->name_row(row) +
                       " has a value too large for this precision; set precision=double");
    } else if (skip) {
      job.skipped.push_back(static_cast<LocalId>(row - job.my_rows().first));
    } else {
      throw InputError(
          job.point_table->name_row(row) +
          " has a NaN, infinite or missing value; input.bad_rows=skip gives such rows the label -1");
    }
  }
  narrow.resize(kept);
}

/// `Stored` holds the file's values exactly, so that the offset comes off before any rounding.
template <class Stored, class Real>
std::size_t read_as(Job& job, const std::function<void(std::size_t, std::span<const Real>)>& store) {
  const std::size_t width = job.dimensions;
  const std::vector<Stored> offset(job.offset.begin(), job.offset.end());
  const bool shifts = std::ranges::any_of(offset, [](Stored value) { return value != 0; });
  ConstantColumns constants(job.dimensions);
  std::vector<Real> narrow;
  std::size_t place = 0;
  job.comm.share_input_errors([&] {
    job.point_table->read_blocks<Stored>(job.my_rows(), [&](GlobalId first, std::span<Stored> block) {
      job.input_checksum += checksum_of(block, first * job.dimensions);
      for (std::size_t start = 0; shifts && start < block.size(); start += width)
        for (std::size_t column = 0; column < width; ++column) block[start + column] -= offset[column];
      narrow.assign(block.begin(), block.end());
      job.fingerprint += fingerprint_of<Real>(narrow, first * job.dimensions);
      if (!all_finite<Real>(narrow)) drop_bad_rows<Stored>(job, first, block, narrow);
      constants.add<Real>(narrow);
      store(place, narrow);
      place += narrow.size();
    });
  });
  if (const std::vector<int> columns = constants.over_all_ranks(job.comm); !columns.empty() && job.points > 1)
    job.log->note(fmt::format("constant in every row: column {}", fmt::join(columns, ", column ")));
  return place / width;
}

}  // namespace

void open_points(Job& job, const ModelColumns& model) {
  const Deck& deck = job.deck;
  if (deck.given("input.generate")) {
    job.generator = generator_of(job);
    job.points = generated_rows(*job.generator);
    job.dimensions = generated_dimensions(*job.generator);
    if (job.dimensions != job.generator->dimensions) {
      if (deck.given("input.generate.dimensions"))
        deck.fail("input.generate.dimensions",
                  fmt::format("is 2, but this shape has {}; leave the key out", job.dimensions));
      job.deck.set("input.generate.dimensions", job.dimensions);
    }
    job.log->note(fmt::format("input: {} generated points in {} dimensions ({})", job.points, job.dimensions,
                              deck.text("input.generate.shape")));
    return;
  }
  if (!deck.has("input.file"))
    deck.fail("input.file", "is needed, or else input.generate; see miniclust --help");
  TableLayout layout;
  layout.datasets = deck.texts("input.dataset");
  layout.columns = deck.texts("input.columns");
  if (layout.columns.size() == 1 && layout.columns[0].find(',') != std::string::npos)
    deck.fail("input.columns", fmt::format("is {0}; write a list in brackets: [{0}]", layout.columns[0]));
  if (deck.has("input.transpose")) layout.transpose = deck.flag("input.transpose");
  layout.frame = deck.optional_integer<GlobalId>("input.frame");
  const bool follows_model = layout.columns.empty() && model.count > 0;
  if (follows_model) {
    layout.columns = model.picked;
    layout.columns_key = "the input.columns of " + model.origin;
    layout.columns_are_a_guess = true;
    layout.names = model.names;
    layout.names_origin = model.origin;
  }
  const Table& table = job.point_table.emplace(job.comm, deck.texts("input.file"), layout, *job.log);
  if (follows_model && !table.picked_columns().empty()) {
    job.deck.set("input.columns", value_as_yaml({"", table.picked_columns(), true, "", ""}));
    job.log->note(fmt::format("taking the columns {}, to match {}", fmt::join(table.picked_columns(), ", "),
                              model.origin));
  }
  refuse_part_of_pandas_table(job, table);
  job.points = table.rows();
  job.dimensions = table.columns();
  if (!layout.transpose && table.stored_columns() > std::max(suspicious_width, table.rows()) &&
      table.columns() != model.count && layout.datasets.size() <= 1)
    throw InputError(
        fmt::format("{0} is {1} x {2}, wider than long; set input.transpose=true for {2} points, or "
                    "input.transpose=false for {1}",
                    table.name(), table.rows(), table.stored_columns()));
  job.log->note(
      fmt::format("input: {} points in {} dimensions from {}", job.points, job.dimensions, table.name()));
}

void choose_box(Job& job, bool wraps) {
  const Deck& deck = job.deck;
  const bool given = deck.given("input.periodic");
  std::vector<double> box;
  if (given)
    box = deck.reals("input.periodic");
  else if (job.point_table && std::ranges::count(job.point_table->box(), 0.0) < job.dimensions)
    box = job.point_table->box();
  box = periods_of(box, job.dimensions);
  if (box.empty()) return;
  const std::string text = fmt::format("a periodic box of [{}]", fmt::join(box, ", "));
  const std::string limit = "only density, dbscan and pic with neighbours can wrap around it";
  if (wraps) {
    job.periodic = box;
    job.log->note(given ? "input: " + text
                        : "input: " + text + ", from the header's BoxSize; input.periodic=0 opens it");
  } else if (given) {
    deck.fail("input.periodic", "gives " + text + ", but " + limit);
  } else {
    job.log->warn("the header's BoxSize gives " + text + ", but " + limit +
                  ", so its faces will cut clusters");
  }
}

void open_point_values(Job& job) {
  for (const auto& [key, table] :
       {std::pair("input.weights", &job.weight_table), {"input.ids", &job.id_table}}) {
    if (!job.deck.given(key)) continue;
    if (job.generator) job.deck.fail(key, "names a dataset, but the points are generated");
    *table = open_column(job, key, "");
  }
}

void open_truth(Job& job) {
  if (!job.generator && job.deck.has("input.truth"))
    job.truth_table = open_column(job, "input.truth", "input.truth_column");
}

template <class Real>
std::size_t read_points(Job& job, const std::function<void(std::size_t, std::span<const Real>)>& store) {
  const Table& table = *job.point_table;
  table.check_ends(job.comm, *job.log);
  if (job.offset.empty()) job.offset = choose_offset(job, std::numeric_limits<Real>::digits);
  for (int column = 0; column < job.dimensions && job.comm.rank() == 0; ++column)
    job.fingerprint += fingerprint_term(-2 - column, std::bit_cast<std::uint64_t>(job.offset[column]));

  const bool exact_in_real = table.digits() <= std::numeric_limits<Real>::digits;
  const std::size_t kept = exact_in_real ? read_as<Real>(job, store)
                           : table.digits() <= std::numeric_limits<double>::digits
                               ? read_as<double>(job, store)
                               : read_as<long double>(job, store);
  const auto skipped = job.comm.sum<GlobalId>(std::ssize(job.skipped));
  if (skipped == job.points)
    throw InputError(table.name() + " has a NaN, infinite or missing value in every row: no points");
  if (skipped > 0) job.log->note(fmt::format("skipped {} bad rows, which get the label -1", skipped));
  job.report.set("skipped_points", skipped);
  return kept;
}

template std::size_t read_points(Job&, const std::function<void(std::size_t, std::span<const float>)>&);
template std::size_t read_points(Job&, const std::function<void(std::size_t, std::span<const double>)>&);

std::vector<Label> read_truth(const Job& job, RowRange rows) {
  std::vector<Label> labels;
  labels.reserve(rows.count);
  for_kept_rows(job, *job.truth_table, rows, [&](GlobalId row, double value) {
    if (!(std::abs(value) <= std::numeric_limits<Label>::max()) || value != std::trunc(value))
      throw InputError(fmt::format("{} is {}, but a true label is a whole number of 32 bits",
                                   job.truth_table->name_row(row), value));
    labels.push_back(static_cast<Label>(value));
  });
  return labels;
}

std::vector<double> read_weights(Job& job) {
  const Table& table = *job.weight_table;
  std::vector<double> values;
  for_kept_rows(job, table, job.my_rows(), [&](GlobalId row, double value) {
    if (!std::isfinite(value) || value < 0)
      throw InputError(fmt::format("{} is {}, but input.weights must be finite and not negative",
                                   table.name_row(row), value));
    job.fingerprint += fingerprint_term(row, ~std::bit_cast<std::uint64_t>(value));
    values.push_back(value);
  });
  return values;
}

void put_ids(Job& job) {
  const Table& table = *job.id_table;
  const auto ids = std::make_shared<std::vector<std::uint64_t>>();
  ids->reserve(job.my_rows().count);
  bool negative = false;
  bool huge = false;
  job.comm.share_input_errors([&] {
    table.read_blocks<long double>(job.my_rows(), [&](GlobalId row, std::span<long double> block) {
      for (const long double id : block) {
        if (!(id >= -0x1p63L && id < 0x1p64L) || id != std::trunc(id))
          throw InputError(
              fmt::format("{} is {}, but an id is a whole number of 64 bits", table.name_row(row), id));
        ids->push_back(id < 0 ? -static_cast<std::uint64_t>(-id) : static_cast<std::uint64_t>(id));
        negative |= id < 0;
        huge |= id >= 0x1p63L;
        ++row;
      }
    });
  });
  huge = job.comm.any(huge);
  if (huge && job.comm.any(negative))
    job.deck.fail("input.ids", "has both negative values and values from 2^63");
  job.result.put_array(
      "/ids", {huge ? ElementType::uint64 : ElementType::int64, {ids, ids->data()}, ids->size(), 0, true});
}

}  // namespace miniclust::app
