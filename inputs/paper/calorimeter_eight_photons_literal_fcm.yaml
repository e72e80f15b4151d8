# The dFCM paper's figure 8, with finder fcm as printed: energy is a coordinate, and nothing is merged or cut
# after the MIP cut. Repeat it with each calorimeter.fuzzy.validity, as miniclust-perf fuzzy indices does.
method: calorimeter
input:
  file: ../calorimeter/eight_photons.h5
calorimeter:
  finder: fcm
  fuzzy:
    validity: xie_beni_unsquared
    energy: coordinate
    merge_distance: 0
    min_energy: 0
    max_clusters: 10
output:
  file: calorimeter_eight_photons_literal_fcm.h5
  report: calorimeter_eight_photons_literal_fcm.json
