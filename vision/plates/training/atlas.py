"""Draw open fonts into the glyph atlas, so that rendering needs no installed font.

python -m vision.plates.training.atlas OUT.npz FONT_FOLDER...
"""

import string
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vision.plates.alphabet import CLASS_MARKS, PROVINCES
from vision.plates.training.strokes import GLYPH_HEIGHT

CAP_TOP = 8
LINE_HEIGHT = 72
LATIN_GLYPHS = string.digits + string.ascii_letters + " .,:-/()%&!"
CHINESE_GLYPHS = PROVINCES + CLASS_MARKS + "汽车服务店电话年月日星期入出口停场中国路公司销售有限"

_WEB = "{}-latin-{}-normal.woff2".format
# By use: "die" fonts look like plate characters, "print" fonts like all other text.
_FONTS = {
    "die": [
        "RG2014B.ttf", "RG2014C.ttf", "RG2014D.ttf", "routed-gothic.ttf", "OSP-DIN.ttf",
        "routed-gothic-narrow.ttf", _WEB("share-tech-mono", 400), _WEB("bebas-neue", 400),
        _WEB("pathway-gothic-one", 400), _WEB("b612-mono", 400), _WEB("antonio", 400),
        _WEB("archivo-narrow", 500), _WEB("big-shoulders-display", 600), _WEB("teko", 400),
        *(_WEB(family, weight) for weight in (400, 500, 600) for family in (
            "barlow-condensed", "barlow-semi-condensed", "roboto-condensed", "saira-condensed",
            "saira-extra-condensed", "sofia-sans-extra-condensed")),
        _WEB("oswald", 300), _WEB("oswald", 400), _WEB("overpass-mono", 600),
        _WEB("rajdhani", 600), _WEB("rajdhani", 700),
    ],
    "print": [
        _WEB("kaushan-script", 400), _WEB("lobster", 400), _WEB("playfair-display", 700),
        "tinos-latin-400-italic.woff2", "arimo-latin-700-italic.woff2",
        *(_WEB(family, weight) for weight in (400, 700) for family in (
            "arimo", "tinos", "cousine", "open-sans", "roboto-slab", "montserrat")),
    ],
    "chinese": [
        *(f"NotoSansCJK-{weight}.ttc" for weight in ("DemiLight", "Regular", "Medium", "Bold")),
        "wqy-microhei.ttc",
    ],
}  # fmt: skip
_SIMPLIFIED_CHINESE_FACE = 2


def build_atlas(out: Path, folders: list[Path]) -> None:
    """Save each font as one strip of glyphs and the columns at which they part."""
    files = {file.name: file for folder in folders for file in folder.rglob("*")}
    arrays = {}
    for use, names in _FONTS.items():
        for name in names:
            face = _SIMPLIFIED_CHINESE_FACE if name.startswith("NotoSansCJK") else 0
            glyphs = _draw_font(files[name], face, use == "chinese")
            key = f"{use}/{Path(name).stem}"
            # Sixteen greys are plenty, and halve the file.
            arrays[key] = np.hstack(glyphs) // 16 * 17
            arrays[f"{key}/edges"] = np.cumsum([glyph.shape[1] for glyph in glyphs[:-1]])
    np.savez_compressed(out, allow_pickle=False, **arrays)


def _draw_font(file: Path, face: int, chinese: bool) -> list[np.ndarray]:
    font = ImageFont.truetype(file, 200, index=face)
    _, top, _, bottom = font.getbbox("赣" if chinese else "H", anchor="ls")
    scale = GLYPH_HEIGHT / (bottom - top)
    font = font.font_variant(size=200 * scale)
    glyphs = []
    for character in CHINESE_GLYPHS if chinese else LATIN_GLYPHS:
        glyph = Image.new("L", (round(font.getlength(character)) + 2, LINE_HEIGHT))
        ImageDraw.Draw(glyph).text((1, CAP_TOP - top * scale), character, 255, font, "ls")
        glyphs.append(np.asarray(glyph))
    return glyphs


if __name__ == "__main__":
    build_atlas(Path(sys.argv[1]), [Path(folder) for folder in sys.argv[2:]])
