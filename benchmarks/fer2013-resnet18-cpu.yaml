# A reduced CPU recipe: ResNet-18 on faces enlarged to 96 px, with the early epochs at 64 and 80 px.
dataset: fer2013
root: $EVBENCH_TEST_DATA/fer2013
model: timm:resnet18.tv_in1k
representation.grey: true
model.start_scale: 0.67
epochs: 9
