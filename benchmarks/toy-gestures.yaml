# Synthetic: each branch alone can reach 7/9, and only the two together can reach 9/9.
dataset: toy-gestures
grids:
  - model: majority
  - model: [snn, frame-lstm, dual-flow]
    seed: [0, 1, 2]
  - model: dual-flow
    model.fusion: probabilities
    seed: [0, 1, 2]
