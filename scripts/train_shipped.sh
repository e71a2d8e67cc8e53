#!/bin/sh
# Remakes src/vihand/assets/model in runs/shipped. Run it from the repository's root, and run it
# again to resume. docs/training.md says what DATA must hold.
set -eu
data=$(realpath "${1:?usage: scripts/train_shipped.sh DATA}")

mkdir -p runs/empty
echo '{"format_version": 1}' > runs/empty/bundle.json
ln -sfn "$data" runs/data
if [ ! -f runs/stereo1.npz ]; then
    python3 -m venv runs/mediapipe
    runs/mediapipe/bin/pip install --quiet mediapipe==0.10.21
    cp runs/mediapipe/lib/*/site-packages/mediapipe/modules/*/*_lite.tflite runs/
    label="runs/mediapipe/bin/python scripts/label_footage.py"
    $label runs/data/dexretarget_video/human_hand_video.mp4 runs/dexretarget.npz
    $label runs/data/stereo_handpose3d/cam0.mp4 runs/stereo0.npz
    $label runs/data/stereo_handpose3d/cam1.mp4 runs/stereo1.npz
fi

base=runs/empty
for step in first_vifnet glove_vifnet bare_vifnet blended_vifnet pruned_vifnet \
    brightened_vifnet bare_finder glove_finder student; do
    [ -d "runs/$step" ] ||
        vihand train "config/train/$step.yaml" --base "$base" --out "runs/$step" --cache runs/cache
    base=runs/$step
done
cp -rT "$base" runs/shipped
