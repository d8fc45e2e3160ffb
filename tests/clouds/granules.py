"""Write Level-1B 1 km granules to NASA's file specification (Terra, V6.1.8), from known spectra."""

import numpy as np
from pyhdf.SD import SD, SDC

COLUMNS = 1354
FILL, SATURATED, NOT_AGGREGATED, DEAD = 65535, 65533, 65528, 65531
ARRAYS = {
    "EV_250_Aggr1km_RefSB": "1,2",
    "EV_500_Aggr1km_RefSB": "3,4,5,6,7",
    "EV_1KM_RefSB": "8,9,10,11,12,13lo,13hi,14lo,14hi,15,16,17,18,19,26",
    "EV_1KM_Emissive": "20,21,22,23,24,25,27,28,29,30,31,32,33,34,35,36",
}
# Radiance scale and offset, then wavenumber, slope and intercept for Terra and for Aqua.
EMISSIVE = {
    22: (6.9216e-5, 2730.5835, (2518.031, 0.9998604, 0.096943), (2517.91, 0.9998649, 0.093878)),
    27: (1.17557e-4, 2730.5833, (1478.026, 0.9994942, 0.217789), (1474.292, 0.9995732, 0.183304)),
    28: (1.9245e-4, 2317.4883, (1362.741, 0.9994937, 0.203773), (1361.638, 0.9994894, 0.20535)),
    29: (5.32487e-4, 2730.5835, (1173.198, 0.9995643, 0.155962), (1169.637, 0.9995439, 0.162872)),
    31: (8.40022e-4, 1577.3397, (908.1998, 0.999588, 0.117666), (907.6808, 0.9995483, 0.129013)),
    32: (7.29698e-4, 1658.2213, (831.5149, 0.9997388, 0.068566), (830.8397, 0.9997404, 0.068107)),
    35: (2.0e-4, 2501.2976, (718.8677, 0.9999174, 0.018593), (718.2089, 0.9999176, 0.018571)),
}
_TYPES = {"uint8": SDC.UINT8, "int16": SDC.INT16, "uint16": SDC.UINT16, "float32": SDC.FLOAT32}


def write_granule(
    folder, bands, *, zenith=30.0, aqua=False, codes=(), start=(10, 45), deflate=False, **coarse
):
    """`bands` maps b01 and so on to reflectance or kelvin, with ten rows to a scan.

    `codes` lists (band, pixels, count). `zenith` and `coarse`, which replaces 5 km arrays by name,
    may be 1 km arrays. Bands that are not given hold fill, as do reflective ones at night.
    """
    shape = next(iter(bands.values())).shape
    product = "MYD021KM" if aqua else "MOD021KM"
    path = folder / f"{product}.A2020100.0300.061.2020100120000.hdf"
    file = SD(str(path), SDC.WRITE | SDC.CREATE | SDC.TRUNC)
    file.attr("CoreMetadata.0").set(SDC.CHAR8, _metadata(product, "Aqua" if aqua else "Terra"))
    zenith = np.broadcast_to(zenith, shape)
    for array, names in ARRAYS.items():
        numbers = [int(name.rstrip("lohi")) for name in names.split(",")]
        scaling = np.array([_scaling(number) for number in numbers], np.float32)
        counts = np.full((len(numbers), *shape), FILL, np.uint16)
        for plane, number, (scale, offset) in zip(counts, numbers, scaling, strict=True):
            if (values := bands.get(f"b{number:02}")) is not None:
                signal = _signal(values, number, zenith, aqua) / scale + offset
                plane[:] = np.where(np.isnan(signal), FILL, np.clip(signal.round(), 0, 32767))
            for _, pixels, count in (code for code in codes if code[0] == number):
                plane[pixels] = count
        kinds = ["radiance"] + ["reflectance"] * array.endswith("RefSB")
        attributes = {f"{kind}_scales": scaling[:, 0] for kind in kinds}
        attributes |= {f"{kind}_offsets": scaling[:, 1] for kind in kinds}
        valid = np.array([0, 32767], np.uint16)
        _put(file, array, counts, FILL, deflate, band_names=names, valid_range=valid, **attributes)
        if 26 in numbers:
            own = {key: values[-1:] for key, values in attributes.items()}
            _put(file, "EV_Band26", counts[-1], FILL, deflate, valid_range=valid, **own)
        _put(file, f"{array}_Uncert_Indexes", (counts > 32767) * np.uint8(15), 255, deflate)
    rows, columns = np.indices(shape, sparse=True)
    longitude = (start[0] + 0.012 * columns - 0.002 * rows + 180) % 360 - 180
    coarse = {
        "Longitude": longitude,
        "Latitude": start[1] - 0.009 * rows - 0.001 * columns,
        "Height": 100,
        "SolarZenith": zenith,
        "SolarAzimuth": 150,
        "SensorZenith": 10,
        "SensorAzimuth": 100,
    } | coarse
    for name, values in coarse.items():
        values = np.broadcast_to(values, shape)[2::5, 2::5]
        if name.endswith("itude"):
            _put(file, name, values.astype(np.float32), -999.9)
        elif name == "Height":
            _put(file, name, values.astype(np.int16), -32767)
        else:
            _put(file, name, np.rint(values * 100).astype(np.int16), -32767, scale_factor=0.01)
    file.end()
    return path


def _scaling(band):
    if band in EMISSIVE:
        return EMISSIVE[band][:2]
    return 5.1327e-5 - band * 5e-7, 0 if band <= 7 else 316.9722


def _signal(values, band, zenith, aqua):
    if band not in EMISSIVE:
        return np.where(zenith < 90, values * np.cos(np.radians(zenith)), np.nan)
    wavenumber, slope, intercept = EMISSIVE[band][2 + aqua]
    microns = 1e4 / wavenumber
    return 1.1910427e8 / microns**5 / np.expm1(14387.752 / microns / (values * slope + intercept))


def _put(file, name, values, fill, deflate=False, **attributes):
    dataset = file.create(name, _TYPES[values.dtype.name], values.shape)
    dataset.setfillvalue(fill)
    if deflate:
        dataset.setcompress(SDC.COMP_DEFLATE, 1)
    for key, value in attributes.items():
        if isinstance(value, np.ndarray):
            dataset.attr(key).set(_TYPES[value.dtype.name], value.tolist())
        else:
            setattr(dataset, key, value)
    dataset[:] = values
    dataset.endaccess()


def _metadata(product, platform):
    def block(kind, name, *lines):
        return "\n".join([f"{kind} = {name}", *lines, f"END_{kind} = {name}"])

    def value(name, text):
        return block("OBJECT", name, "NUM_VAL = 1", f'VALUE = "{text}"')

    times = {"BEGINNINGDATE": "2020-04-09", "BEGINNINGTIME": "03:00:00.000000"}
    times |= {"ENDINGDATE": "2020-04-09", "ENDINGTIME": "03:05:00.000000"}
    sensor = "ASSOCIATEDPLATFORMINSTRUMENTSENSOR"
    container = block(
        "OBJECT", f"{sensor}CONTAINER", value("ASSOCIATEDPLATFORMSHORTNAME", platform)
    )
    inventory = block(
        "GROUP",
        "INVENTORYMETADATA",
        block("GROUP", sensor, container),
        block("GROUP", "COLLECTIONDESCRIPTIONCLASS", value("SHORTNAME", product)),
        block("GROUP", "RANGEDATETIME", *(value(f"RANGE{key}", at) for key, at in times.items())),
    )
    return f"{inventory}\nEND\n"
