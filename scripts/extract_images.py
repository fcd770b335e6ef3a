"""ResNet-50 features of a folder of pictures, as `jaxcog train --set images=FOLDER` reads them.

pip install 'jaxcog[images]'
python scripts/extract_images.py PICTURES features/train.npy --order train.txt [--map]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from transformers import ResNetForImageClassification

from jaxcog.exceptions import JaxcogError
from jaxcog.files import atomic_write
from jaxcog.reading.formats.text import read_lines

MEAN, SD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])  # ImageNet's
BATCH = 16


def pixels(path: Path) -> np.ndarray:
    with Image.open(path) as picture:
        square = ImageOps.fit(ImageOps.exif_transpose(picture).convert("RGB"), (256, 256))
    return ((np.float32(ImageOps.crop(square, 16)) / 255 - MEAN) / SD).transpose(2, 0, 1)


def extract(paths: list[Path], out: Path, name: str, is_map: bool) -> None:
    if missing := [path for path in paths if not path.is_file()]:
        raise JaxcogError(f"{missing[0]} is missing.")
    model = ResNetForImageClassification.from_pretrained(name).resnet.eval()
    shape = (len(paths), 14, 14, 1024) if is_map else (len(paths), 2048)
    with atomic_write(out) as partial, torch.inference_mode():
        features = np.lib.format.open_memmap(partial, "w+", np.float16, shape)
        for first in range(0, len(paths), BATCH):
            batch = torch.from_numpy(np.stack(list(map(pixels, paths[first : first + BATCH]))))
            found = model(batch, output_hidden_states=True)
            kept = (
                found.hidden_states[3].movedim(1, 3) if is_map else found.pooler_output[..., 0, 0]
            )
            features[first : first + BATCH] = kept.numpy()
        features.flush()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--order", type=Path, required=True, help="a file name for each line of text"
    )
    parser.add_argument("--map", action="store_true", help="14×14×1,024, and not the pooled 2,048")
    parser.add_argument(
        "--model", default="microsoft/resnet-50", help="a name on the hub, or a folder"
    )
    given = parser.parse_args()
    try:
        names = [line.strip() for line in read_lines(given.order) if line.strip()]
        extract([given.pictures / name for name in names], given.out, given.model, given.map)
    except (JaxcogError, OSError) as error:
        sys.exit(str(error))
