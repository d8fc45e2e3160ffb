"""Typical spectra at the top of the atmosphere, and scenes painted with them."""

import numpy as np

from vision.clouds import Cover

BANDS = "b01 b02 b03 b04 b05 b06 b07 b26 b22 b27 b28 b29 b31 b32 b35".split()  # noqa: SIM905
_DAY = """
forest        CLEAR .05 .32 .09 .08 .30 .15 .06 .002  298 245 260 292 294 293 240
fields        CLEAR .12 .28 .12 .12 .33 .29 .18 .002  308 245 260 296 299 298 240
red_soil      CLEAR .12 .20 .09 .09 .26 .27 .20 .002  308 245 260 294 298 297 240
sea           CLEAR .03 .02 .09 .05 .01 .01 .005 .001 292 245 260 288 290 289 240
muddy_water   CLEAR .16 .08 .16 .17 .02 .01 .01 .001  294 245 260 290 292 291 240
desert        CLEAR .44 .52 .24 .32 .62 .66 .58 .006  328 248 265 306 316 317 242
winter_desert CLEAR .40 .48 .24 .30 .56 .60 .52 .008  305 243 258 280 288 288 238
salt_pan      CLEAR .60 .63 .52 .56 .55 .40 .22 .005  315 248 265 303 306 305 242
snow          SNOW  .85 .78 .88 .86 .42 .08 .04 .015  266 238 250 261 262 261 234
smoke         SMOKE .18 .30 .26 .21 .27 .15 .07 .003  298 245 260 291 293 292 240
cumulus       CLOUD .65 .68 .66 .65 .62 .48 .32 .008  305 244 257 276 278 277 238
thin_cloud    CLOUD .14 .37 .18 .16 .35 .22 .12 .004  299 245 259 287 289 288 240
ice_cloud     CLOUD .82 .83 .83 .82 .62 .20 .11 .35   250 220 222 224 223 222 220
cirrus        CLOUD .09 .34 .13 .11 .31 .16 .08 .05   293 236 248 279 277 273 233
"""
_NIGHT = """
night_land    CLEAR 284 243 257 282 284 283 238
night_sand    CLEAR 286 246 260 281 288 288 240
night_sea     CLEAR 291 244 259 288 290 289 239
night_fog     CLOUD 276 243 257 279 281 280 238
night_cirrus  CLOUD 281 235 247 271 270 267 232
night_storm   CLOUD 222 216 218 220 220 219 217
"""
SPECTRA, COVERS = {}, {}
for line in (_DAY + _NIGHT).splitlines():
    if line:
        name, cover, *values = line.split()
        SPECTRA[name] = np.array([np.nan] * (len(BANDS) - len(values)) + values, np.float32)
        COVERS[name] = Cover[cover]


def paint(names, *, rows=40, width=30, only=BANDS, seed=0):
    """Upright stripes of these surfaces, with noise. Return the bands and the right mask."""
    spectra = np.array([SPECTRA[name] for name in names]).repeat(width, axis=0).T
    truth = np.array([COVERS[name] for name in names], np.uint8).repeat(width)
    rng = np.random.default_rng(seed)
    light, warmth = rng.standard_normal((2, rows, len(truth)), np.float32)
    bands = {
        band: row * (1 + 0.02 * light) if number < 8 else row + 0.5 * warmth
        for number, (band, row) in enumerate(zip(BANDS, spectra, strict=True))
        if band in only
    }
    return bands, np.tile(truth, (rows, 1))


def swath(names, rows=40):
    """The same, as wide as a granule."""
    bands, truth = paint(names, rows=rows, width=-(-1354 // len(names)))
    return {band: values[:, :1354] for band, values in bands.items()}, truth[:, :1354]
