# DVS128 Gesture on its official split, from either distribution in $EVBENCH_DATA/dvs-gesture.
# No flips: they would turn a left hand's gesture into the right hand's.
dataset: dvs-gesture
grids:
  - model: majority
  - model: event-rate
    seed: [0, 1, 2]
  - model: [snn, c3d]
    representation: [spike-planes, counts, tbr, voxel, time-surface]
    representation.size: 128
    augment: {shift: 0.08, scale: 0.1}
    seed: [0, 1, 2]
