# Teaches VIFNet gloved hands. brightened_vifnet.yaml finishes it.
network: vifnet
expert: glove
start: {part: bare_vifnet}
frozen: [backbone.stem, backbone.blocks.0., backbone.blocks.1.]
pretrained_rate: 0.0025
steps: 4200
sources:
  - {kind: gloved, share: 72, count: 40000}
  - {kind: bare, share: 12, count: 10000}
  - {kind: empty, share: 10, count: 7000}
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
  verdicts: 0.7
