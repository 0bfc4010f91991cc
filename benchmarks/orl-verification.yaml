# The verification paper's five rows on ORL's 400 stills, with FireNet and an ImageNet ResNet-18 in place of
# its E2VID and FaceNet. Each of three folds tests a third of the people, as the paper's split does.
task: verification
dataset: folder
root: $EVBENCH_TEST_DATA/orl
model: embedding
folds: 3
grids:
  - {representation: rgb, epochs: 0}
  - &events
    representation: reconstruction
    representation.network: firenet
    representation.weights: $EVBENCH_TEST_DATA/weights/firenet.pth
    representation.frames: 3
    simulator.in_between: [0, 1]  # 1 is the paper's "advanced", with optical flow for Super SloMo
    epochs: 0
  - { <<: *events, epochs: 8, seed: [0, 1, 2] }
