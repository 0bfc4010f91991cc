# Folds by frame against folds by subject, on frames of the face videos. A reduced CPU recipe.
# First: python benchmarks/extract_frames.py $EVBENCH_TEST_DATA/face_videos $EVBENCH_DATA/face_frames
task: fer
dataset: manifest
root: $EVBENCH_DATA/face_frames
protocol: [sample-kfold, subject-kfold]
model: timm:resnet18.tv_in1k
model.stem_pool: true
crop: center
representation.size: 64
augment.flip: true
epochs: 5
lr: 1.0e-3
batch_size: 32
