# The shipped VIFNet for gloved hands, which lightens dark crops and is surer of their side.
network: vifnet
expert: glove
architecture: {brighten: true}
start: {part: glove_vifnet}
frozen: [backbone.stem, backbone.blocks.0., backbone.blocks.1.]
pretrained_rate: 0.001
fresh_rate: 0.006
left_share: 0.25
seed: 2
steps: 900
sources:
  - {kind: gloved, share: 72, count: 12000}
  - {kind: bare, share: 12, count: 2000}
  - {kind: empty, share: 10, count: 1500}
  - {kind: footage, share: 2, count: 2000, path: ../../runs/dexretarget.npz}
  - {kind: footage, share: 2, count: 1500, path: ../../runs/stereo0.npz}
  - {kind: footage, share: 2, count: 1500, path: ../../runs/stereo1.npz}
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
  verdicts: 1.5
