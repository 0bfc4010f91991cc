# Massoli et al., 2021: the four variants and the control that never shrinks, at full size. It needs a GPU,
# and fer2013, raf-db, oulu-casia, aff-wild2 and vggface2 under $EVBENCH_DATA.
# The paper starts from VGGFace2 weights: add model.weights and model.convention if you have them.
model:
  - mafer-base
  - mafer-cr
  - mafer-cr-simplified
  - mafer-cr-affwild2
  - { name: mafer-cr-simplified, model.shrink: false }
grids:
  - dataset: [fer2013, raf-db]
  - dataset: oulu-casia
    task: [fer, retrieval]
    protocol: [subject-kfold, paper]
    last_frames: all
