# The power iteration paper's experiment II (Figure 5): cluster a sample, and score all 45,000 points.
# It ran shares from 0.0001 to 0.009, ten seeds each, on cassini (3 clusters) and on gaussians, shapes
# and smiley (4 each). miniclust-perf papers runs them all.
method: pic
input:
  generate: {shape: cassini, points: 45000}
pic:
  clusters: 3
  subsample: 0.009
output:
  file: pic_subsample.h5
  report: pic_subsample.json
