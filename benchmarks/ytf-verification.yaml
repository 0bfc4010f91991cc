# Shvetsov et al., 2020, Table 1 on YouTube Faces: the paper's split by person, and the official ten folds.
# It needs a GPU, the extra `faces`, $EVBENCH_DATA/ytf, and E2VID's checkpoint where it is named below.
task: verification
dataset: ytf
pairs: [drawn, official]
crop: face
model: embedding
model.backbone: facenet
representation.size: 160
lr: 1e-4
grids:
  - { representation: rgb, epochs: 0 }
  - representation: reconstruction
    representation.network: e2vid
    representation.weights: $EVBENCH_DATA/weights/E2VID_lightweight.pth.tar
    representation.device: cuda
    simulator.in_between: [0, 1] # 1 is the paper's "advanced", with optical flow for Super SloMo
    epochs: [0, 8]
