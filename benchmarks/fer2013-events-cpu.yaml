# Pretraining for event clips: FER2013's stills as a moving event camera sees them. A reduced CPU recipe.
# $FER2013_RUN is the run folder that fer2013-resnet18-cpu.yaml makes.
dataset: fer2013
root: $EVBENCH_TEST_DATA/fer2013
model: timm:resnet18.tv_in1k
init: $FER2013_RUN
representation: voxel
representation.frames: 3
representation.size: 48
model.frames: 1
model.size: 80
model.level: true
augment: { polarity: true, smooth: true, rotate_deg: 10, scale: 0.2 }
epochs: 5
