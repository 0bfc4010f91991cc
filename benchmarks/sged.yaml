# The SGED paper's Table 3 (events alone; events and frames), with frames alone and two controls.
# It reads $EVBENCH_DATA/sged/manifest.csv; docs/datasets.md shows how to write one.
dataset: sged
grids:
  - model: majority
  - model: [event-rate, snn, frame-lstm, dual-flow]
    seed: [0, 1, 2]
  - model: dual-flow
    model.fusion: probabilities
    seed: [0, 1, 2]
