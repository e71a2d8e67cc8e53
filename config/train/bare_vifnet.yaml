# Fine-tunes VIFNet on bare hands. blended_vifnet.yaml comes next.
network: vifnet
expert: bare
start: {part: bare_vifnet}
# The early layers know real skin, which renders would make them forget.
frozen: [backbone.stem, backbone.blocks.0., backbone.blocks.1., backbone.blocks.2., backbone.blocks.3.]
pretrained_rate: 0.001
fresh_rate: 0.012
seed: 1
steps: 1900
sources:
  - {kind: bare, share: 74, count: 20000}
  - {kind: gloved, share: 4, count: 1500}
  - {kind: empty, share: 6, count: 2000}
  - {kind: footage, share: 6, count: 2000, path: ../../runs/dexretarget.npz}
  - {kind: footage, share: 5, count: 1500, path: ../../runs/stereo0.npz}
  - {kind: footage, share: 5, count: 1500, path: ../../runs/stereo1.npz}
loss:
  joints_3d: 5.0
  joints_2d: 1.0
  parameters: 0.5
  heatmap_agreement: 0.1
  joint_distance: 2.0
  landmarks: 10.0
  depths: 6.0
  slopes: 2.0
  heatmaps: 0.1
  sigmas: 0.1
  mask: 0.3
  verdicts: 0.5
