# The verification paper's five rows on the face videos, with FireNet and an ImageNet ResNet-18. A reduced CPU
# recipe: 4 frames of 80 px. There are only ten people, and each wears the same clothes in every video.
task: verification
dataset: manifest
root: $EVBENCH_TEST_DATA/face_videos
crop: face
face.frames: 1
model: embedding
folds: 3
representation.frames: 4
representation.size: 80
grids:
  - { representation: rgb, epochs: 0 }
  - &events
    representation: reconstruction
    representation.network: firenet
    representation.weights: $EVBENCH_TEST_DATA/weights/firenet.pth
    simulator.in_between: [0, 1] # 1 is the paper's "advanced", with optical flow for Super SloMo
    epochs: 0
  - { <<: *events, epochs: 8, seed: [0, 1, 2] }
