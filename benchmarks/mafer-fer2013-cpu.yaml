# A reduced CPU recipe for MAFER's claim: ResNet-18 at 48 px, with FER2013 standing in for Aff-Wild2.
# A stage has three epochs and the fine-tuning one. Follow it with `evbench resolution` on each run.
dataset: fer2013
root: $EVBENCH_TEST_DATA/fer2013
task: [fer, retrieval]
representation.grey: true
model.backbone: resnet18.tv_in1k
model.size: 48
model.stem_pool: true
model.chunk: 128
batch_size: 128
epochs: 1
grids:
  - model: mafer-cr-simplified
    model.shrink: [true, false]
    model.sides: [[8, 16, 32, 64]] # as in the paper, one draw in four changes nothing
    model.curriculum_images: 5000
    model.stage_dataset: same
    model.stage_epochs: 3
    model.stage_batch_size: 128
  - model: mafer-base
