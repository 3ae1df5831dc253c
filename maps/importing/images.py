"""Height images and masks, as grids from 0 for black to 1 for white."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from ...errors import InputError
from ...kernel import F64
from ..compile.object_index import Mask
from .level import SAMPLES

_FORMATS = ("PNG", "TIFF", "BMP", "JPEG", "PPM", "TGA", "GIF", "WEBP")


def read_heights(path: Path, notes: list[str]) -> F64:
    image = _open(path)
    if not _is_deep(image):
        notes.append(f"{path.name} is read with 8 bits a pixel, so it has 256 heights at most")
    return _brightness(image, path)


def read_mask(path: Path, notes: list[str]) -> Mask:
    """True where a pixel is nearer white than black. A transparent one is black."""
    image = _open(path)
    white = _brightness(image, path) >= 0.5
    if image.has_transparency_data and not _is_deep(image):
        white &= np.asarray(image.convert("RGBA").getchannel("A")) >= 128
    if not white.any():
        notes.append(f"{path.name} marks nothing, since no pixel of it is nearer white than black")
    return white


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _brightness(image: Image.Image, path: Path) -> F64:
    if not _is_deep(image):
        return np.asarray(image.convert("RGBA").convert("L"), np.float64) / 255
    white = 1 if image.mode == "F" else 65_535
    values = np.asarray(image, np.float64) / white
    if not (values.min() >= 0 and values.max() <= 1):
        raise InputError(f"{path}: has pixels outside 0 (black) to {white:,} (white)")
    return values


def _open(path: Path) -> Image.Image:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            SAMPLES.check(
                f"{path}: {image.width:,} by {image.height:,}", image.width * image.height
            )
            image.load()
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path}: over {SAMPLES}") from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: is not an image in {', '.join(_FORMATS)} format") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    return image
