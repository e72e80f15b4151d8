#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/fuzzy/params.hpp"

namespace miniclust {

/// Planes of square pads behind a front face, all at right angles to the z axis. Lengths are in cm.
struct Geometry {
  double front_face_z = 0;
  std::vector<double> layer_z;
  std::vector<double> pad_size;
  std::vector<int> fine_layers;     ///< Where photons are looked for; counted from 1, rising.
  double mip = 0;                   ///< What a minimum ionising particle leaves in a pad, in MeV.
  std::array<double, 3> vertex{};   ///< Where the photons come from.
  std::vector<double> threshold{};  ///< Of each layer, in MeV; weaker pads are dropped. Empty keeps all.

  [[nodiscard]] int layers() const { return static_cast<int>(layer_z.size()); }
  /// The largest pad of a fine layer.
  [[nodiscard]] double fine_pad() const;
  /// The line from the vertex through the point p of the front face meets a layer, counted from 0, at
  /// magnification * p + projected_origin.
  [[nodiscard]] double magnification(int layer) const {
    return (layer_z[layer] - vertex[2]) / (front_face_z - vertex[2]);
  }
  [[nodiscard]] std::array<double, 2> projected_origin(int layer) const {
    return {vertex[0] * (1 - magnification(layer)), vertex[1] * (1 - magnification(layer))};
  }
  bool operator==(const Geometry&) const = default;
};

/// The layers, counted from 1, that have the smallest pads.
std::vector<int> finest_layers(const std::vector<double>& pad_size);

/// A run of events in host memory, as files hold them. Hits may come in any order within an event.
struct Hits {
  std::vector<std::int64_t> offsets{0};  ///< Event i has the hits from offsets[i] up to offsets[i + 1].
  std::vector<float> x;                  ///< The pad's centre, in cm.
  std::vector<float> y;
  std::vector<float> energy;        ///< MeV. It may be negative.
  std::vector<std::int32_t> layer;  ///< From 1.

  [[nodiscard]] std::int64_t events() const { return static_cast<std::int64_t>(offsets.size()) - 1; }
};

/// A shower's spread in one layer: a core and a tail, each of the form R^2 / (r^2 + R^2)^2.
struct LateralShape {
  double core_radius = 0;  ///< cm
  double tail_radius = 0;
  double core_share = 0;
};

/// ln(energy in GeV) as a quadratic in ln(signal in MeV). The signal is the deposit, plus `leakage` times
/// the deposit behind the front layers. Outside the fitted signals, energy is in proportion to the signal.
struct EnergyScale {
  std::array<double, 3> coefficients{};  ///< From the constant term.
  double leakage = 0;
  double least_signal = 0;
  double most_signal = 0;
};

struct Calibration {
  std::vector<LateralShape> shapes;  ///< One for each layer.
  EnergyScale scale;
};

/// What was simulated, for calibration and scoring only. Event i has the photons from offsets[i].
struct Truth {
  std::vector<std::int64_t> offsets{0};
  std::vector<double> x;  ///< On the front face, in cm.
  std::vector<double> y;
  std::vector<double> energy;         ///< GeV
  std::vector<double> parent_energy;  ///< Of the pi0, or 0. May be empty.
};

enum class Finder : std::uint8_t { peaks, fcm, dfcm };

enum class Pairing : std::uint8_t {
  all,           ///< Every two photons of an event, up to a greatest mass.
  nearest_mass,  ///< Disjoint pairs with masses near the pi0's. This makes a peak even of unrelated photons.
};

/// How a pad's energy enters fuzzy clustering.
enum class EnergyRole : std::uint8_t {
  weight,      ///< Its square weighs the pad.
  coordinate,  ///< It is a third coordinate, in MeV, as in the paper.
};

inline constexpr int max_calorimeter_layers = 1024;
/// The centres of one layer must fit in a GPU's scratch memory.
inline constexpr int max_layer_clusters = 48;
inline constexpr std::int64_t max_event_hits = 1 << 24;
inline constexpr double pi0_mass = 134.9768;  ///< MeV

/// The `peaks` finder. A peak is a photon if it is sharp or isolated. A shower's tail counts against the
/// peaks around it as its own height times an area over the squared distance.
struct PeakParams {
  double smoothing = 1;      ///< The Gaussian's sigma, in fine pads.
  double sharp_energy = 45;  ///< The least height in the fine layers, in MIPs.
  double sharp_tail = 0.03;  ///< cm^2
  double isolation = 1.5;    ///< The least distance of an isolated peak from a photon, in cm.
  /// Its least height over all layers, in MIPs, times the root of the number of layers that have hits.
  double isolated_energy = 8.3;
  double isolated_tail = 0.11;  ///< cm^2
};

/// The `fcm` and `dfcm` finders. `min_clusters`, `max_clusters` and `validity` serve both.
struct LayerClusterParams : DynamicRules {
  double fuzzifier = paper_fuzzifier;
  double tolerance = 0.01;
  int max_iterations = 100;
  EnergyRole energy = EnergyRole::weight;
  double merge_distance = 1.3;  ///< Closer centres of one layer are one shower. In cm.
  double min_energy = 11;       ///< Of a cluster, in MIPs.
  double link_distance = 0.4;   ///< The most that a track's clusters differ, seen from the vertex. In cm.
  int min_track_layers = 2;     ///< Or as many fine layers as the event has hits in.

  LayerClusterParams() {
    validity = Validity::xie_beni_unsquared;
    membership_threshold = 0.95;
    max_clusters = 16;
  }
};

/// A batch of this many hits keeps a device busy, and takes it no more than seconds.
constexpr std::int64_t default_batch_hits(bool gpu) { return gpu ? 1 << 26 : 1 << 21; }

/// The work arrays of the fuzzy finders, each with a value for every hit of a batch.
inline constexpr int track_work_arrays = 10;

struct CalorimeterParams {
  Finder finder = Finder::peaks;
  std::optional<int> photons;  ///< The known count in each event.
  double mip_cut = 1;          ///< The finder ignores pads below this many MIPs.
  int min_cells = 1;           ///< Of a cluster or peak.
  int sharing_steps = 10;
  PeakParams peaks;
  LayerClusterParams fuzzy;
  std::optional<std::int64_t> batch_hits;  ///< Of the events between two chances of a checkpoint.
  std::optional<double> reach{};           ///< How far from its axis a photon takes energy, in cm.
  Pairing pairing = Pairing::all;
  double max_mass = 1000;  ///< Of a pair under Pairing::all, in MeV.
};

/// `params.reach`, or by default three of the largest pads, and at least 3 cm.
double sharing_reach(const CalorimeterParams& params, const Geometry& geometry);

/// Fits the shapes and the scale to events of one photon each. Throws InputError if they are not. The scale
/// holds for the reach and the thresholds with which it was fitted.
Calibration calibrate(Hits hits, const Truth& truth, const Geometry& geometry,
                      const CalorimeterParams& params = {});

std::vector<Parameter> parameters(CalorimeterParams& p);
/// Each throws InputError, naming the deck key, if a value is out of range.
void validate(const Geometry& geometry);
void validate(const CalorimeterParams& params);

/// The most device memory that a rank holds for its `events` and `hits`, the input included. Without a
/// known count, it allows for a photon in every 128 hits.
double estimate_memory(const CalorimeterParams& params, const Geometry& geometry, std::int64_t events,
                       std::int64_t hits, int real_bytes, bool gpu = false);

}  // namespace miniclust
