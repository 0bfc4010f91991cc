# A reduced CPU recipe: the event landmark regressor on the face videos, with MTCNN's five points as labels.
task: landmarks
dataset: manifest
root: $EVBENCH_TEST_DATA/face_videos
folds: 3
representation.size: 64
grids:
  - model: mean-shape
  - model: xception
    epochs: 20
    seed: [0, 1, 2]
    lr: 3.0e-3
