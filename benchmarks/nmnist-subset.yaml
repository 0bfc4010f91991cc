# Real sensor events: a subset of N-MNIST with 1,000 training and 100 test digits. Not N-MNIST's scores.
dataset: folder
root: $EVBENCH_TEST_DATA/nmnist
grids:
  - model: majority
  - { model: event-rate, seed: [0, 1, 2] }
  - model: c3d
    representation.slice_us: 2428 # 16 frames cover the longest digit
    seed: [0, 1, 2]
  - model: snn
    seed: [0, 1, 2]
    lr: 5e-3
    batch_size: 32
    augment: {shift: 0.08, scale: 0.1}
