# The dFCM paper's figure 10: two 50 GeV pi0 side by side. The paper used calorimeter.finder=dfcm.
method: calorimeter
input:
  file: ../calorimeter/two_pi0.h5
calorimeter:
  pairing: nearest_mass  # Every photon is known to come from a pi0.
  calibration: ../calorimeter/photons.h5
output:
  file: calorimeter_two_pi0.h5
  report: calorimeter_two_pi0.json
