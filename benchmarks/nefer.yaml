# NEFER's Table 3 on the official split, and the same over all 26 people. The data is in $EVBENCH_DATA/nefer.
task: fer
dataset: nefer
labels: [expected, reported]
protocol: [paper, official, subject-kfold]
seed: [0, 1, 2]
grids:
  - model: c3d
    representation: [rgb, tbr]
  - model: [majority, event-rate]
