# Every event representation and RGB on the generated faces. It needs no download.
dataset: toy-faces
grids:
  - model: majority
  - { model: event-rate, seed: [0, 1, 2] }
  - model: c3d
    representation: [tbr, counts, spike-planes, voxel, time-surface, rgb]
    representation.frames: 4
    seed: [0, 1, 2]
