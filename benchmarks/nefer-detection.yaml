# NEFER's face detector: events simulated from its RGB videos, labelled by face-alignment's S3FD.
# The paper gives neither sizes nor a score for it.
task: detection
dataset: nefer
face: {detector: sfd, frames: 50}
representation.size: 416
grids:
  - model: constant-box
  - model: yolo
    model.width: 32
    batch_size: 1
