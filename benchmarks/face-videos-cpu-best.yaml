# The recipe for a few hundred face clips, and C3D on the same input. A reduced CPU recipe: 14 frames of 80 px.
# $FER2013_RUN and $FER2013_EVENTS_RUN are the run folders that fer2013-resnet18-cpu.yaml and
# fer2013-events-cpu.yaml make.
task: fer
dataset: manifest
root: $EVBENCH_TEST_DATA/face_videos
crop: face
face.margin: 0.3
representation.frames: 14
representation.size: 80
augment: { flip: true, smooth: true, rotate_deg: 10, shift: 0.08, scale: 0.15 }
voxel:augment.polarity: true
refit: true
grids:
  - &backbone
    model: timm:resnet18.tv_in1k
    representation: voxel
    init: $FER2013_EVENTS_RUN
    model.frames: 4
    model.level: true
    model.mixup: 0.8
    epochs: 10
    lr: 3e-4
    tune: { model.stack: [3, 1] }
    seed: [0, 1, 2]
  - { model: c3d, representation: voxel, epochs: 30, lr: 1e-3, seed: [0, 1, 2] }
  - <<: *backbone
    representation: rgb
    representation.grey: true
    init: $FER2013_RUN
    tune: {}
    model.stack: 3
    seed: 0
