# The real face videos with simulated events, five folds by actor. A reduced CPU recipe: 8 frames of 64 px.
task: fer
dataset: manifest
root: $EVBENCH_TEST_DATA/face_videos
crop: head
grids:
  - model: majority
  - { model: event-rate, seed: [0, 1, 2] }
  - model: c3d
    representation: tbr
    representation.frames: 8
    representation.size: 64
    lr: 1e-3
    epochs: 30
    seed: [0, 1, 2]
    augment: {flip: true, shift: 0.05}
