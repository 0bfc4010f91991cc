# Shvetsov et al., 2020, Table 1 on ChokePoint: the models of ytf-verification.yaml, tested on it.
# In the same --out, it reuses their weights. It also needs $EVBENCH_DATA/chokepoint.
task: verification
dataset: ytf
test_dataset: chokepoint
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
