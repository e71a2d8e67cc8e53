network: vifnet
expert: bare
architecture:
  backbone: landmark_lite
  hidden_channels:
  - 56
  - 88
  - 96
  - 144
  - 144
  - 288
  - 288
  - 288
  - 312
  - 208
  - 336
  - 344
  - 232
  - 208
  crop_px: 160
  window: 4
  width: 64
  encoder_layers: 2
  brighten: false
  group_module: true
  cross_attention: true
start:
  part: bare_vifnet
  file_share: 0.5
  prune: 0.2
frozen: []
sources:
- kind: bare
  share: 45.0
  count: 20000
- kind: gloved
  share: 3.0
  count: 1500
- kind: empty
  share: 10.0
  count: 2000
- kind: footage
  share: 14.0
  count: 2000
  path: ../dexretarget.npz
- kind: footage
  share: 14.0
  count: 1500
  path: ../stereo0.npz
- kind: footage
  share: 14.0
  count: 1500
  path: ../stereo1.npz
loss:
  landmarks: 10.0
steps: 0
batch_size: 32
pretrained_rate: 0.003
fresh_rate: 0.02
left_share: 0.07
workers: 0
seed: 0
