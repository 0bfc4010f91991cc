# The SGED paper's two rows, and frames alone, on real face videos with simulated events: five folds by subject.
# A reduced CPU recipe: small inputs and half the epochs.
task: fer
dataset: manifest
root: $EVBENCH_TEST_DATA/face_videos
model: [snn, frame-lstm, dual-flow]
seed: [0, 1, 2]
crop: center
epochs: 15
spike-planes:representation.size: 48
frame-lstm:representation.size: 96
dual-flow:model.frame_size: 96
