# Blending the published backbone back in restores what it knew of real skin. The heads then settle
# on the blend, and pruned_vifnet.yaml finishes it.
network: vifnet
expert: bare
start: {part: bare_vifnet, file: ../../runs/hand_landmark_lite.tflite, file_share: 0.5}
frozen: [backbone.]
pretrained_rate: 0.001
fresh_rate: 0.006
seed: 1
steps: 250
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
