# NEFER's landmark regressor at full size: about 30,000 frames, labelled by face-alignment. It needs a GPU.
task: landmarks
dataset: nefer
face: {detector: sfd, landmarks: fan, frames: 50}
representation.size: 299
grids:
  - model: mean-shape
  - model: xception
    model.width: 1
    model.blocks: 8
    batch_size: 1
