network: vifnet
expert: glove
architecture:
  backbone: landmark_lite
  crop_px: 160
  window: 4
  width: 64
  encoder_layers: 2
  brighten: true
  group_module: true
  cross_attention: true
start:
  part: glove_vifnet
  file_share: 0.5
  prune: 0.0
frozen:
- backbone.stem
- backbone.blocks.0.
- backbone.blocks.1.
sources:
- kind: gloved
  share: 72.0
  count: 12000
- kind: bare
  share: 12.0
  count: 2000
- kind: empty
  share: 10.0
  count: 1500
- kind: footage
  share: 2.0
  count: 2000
  path: ../dexretarget.npz
- kind: footage
  share: 2.0
  count: 1500
  path: ../stereo0.npz
- kind: footage
  share: 2.0
  count: 1500
  path: ../stereo1.npz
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
steps: 900
batch_size: 32
pretrained_rate: 0.001
fresh_rate: 0.006
left_share: 0.25
workers: 0
seed: 2
