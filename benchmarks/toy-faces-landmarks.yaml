# The event landmark regressor on drawn faces, whose 68 points are known.
task: landmarks
dataset: toy-faces
grids:
  - model: mean-shape
  - { model: xception, seed: [0, 1, 2] }
