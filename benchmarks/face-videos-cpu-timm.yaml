# A pretrained backbone on the face videos with simulated events. A reduced CPU recipe: 4 frames of 80 px.
# $FER2013_RUN is the run folder that fer2013-resnet18-cpu.yaml makes.
task: fer
dataset: manifest
root: $EVBENCH_TEST_DATA/face_videos
model: timm:resnet18.tv_in1k
crop: face
face.frames: 1
representation.frames: 4
representation.size: 80
augment.flip: true
epochs: 6
grids:
  - representation: reconstruction
    representation.network: firenet
    representation.weights: $EVBENCH_TEST_DATA/weights/firenet.pth
    init: $FER2013_RUN
    lr: 2e-4
    seed: [0, 1, 2]
  - { representation: voxel, init: $FER2013_RUN, seed: [0, 1, 2] }
  - { representation: counts }
  - { model: c3d, representation: tbr, epochs: 30, lr: 1e-3, augment.shift: 0.05 }
