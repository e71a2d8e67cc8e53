# A VIFNet that has seen no real hand: the start of the studies in docs/adaptation.md.
network: vifnet
expert: bare
architecture: {backbone: small_resnet, crop_px: 96}
fresh_rate: 0.04
steps: 4500
sources:
  - {kind: bare, share: 94, count: 40000}
  - {kind: empty, share: 6, count: 3000}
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
