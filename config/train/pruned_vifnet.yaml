# The shipped VIFNet for bare hands. Real footage has most say in which channels stay.
network: vifnet
expert: bare
start: {part: bare_vifnet, prune: 0.2}
steps: 0
sources:
  - {kind: bare, share: 45, count: 20000}
  - {kind: gloved, share: 3, count: 1500}
  - {kind: empty, share: 10, count: 2000}
  - {kind: footage, share: 14, count: 2000, path: ../../runs/dexretarget.npz}
  - {kind: footage, share: 14, count: 1500, path: ../../runs/stereo0.npz}
  - {kind: footage, share: 14, count: 1500, path: ../../runs/stereo1.npz}
loss: {landmarks: 10.0}
