# A reduced CPU recipe: the event face detector on the face videos, with MTCNN's boxes as labels.
task: detection
dataset: manifest
root: $EVBENCH_TEST_DATA/face_videos
folds: 3
grids:
  - model: constant-box
  - model: yolo
    seed: [0, 1, 2]
