"""What the name of a band, or of its file, says that it is.

A *code* is a maker's band number ("B4", "B8A"), whose meaning depends on the sensor; a STAC common name ("red", "vv");
or the scheme of a mask ("scl").
"""

import re
from typing import NamedTuple

RADAR = ("vv", "vh", "hh", "hv")
UNUSED = ("pan", "lwir")
"""Bands that no detector reads: one repeats the colours at another size, and the other follows the weather."""
NDVI = "ndvi"
"""The one band of a ready-made vegetation index."""
OTHER = "other"
"""What the analyst calls a band that has no meaning here."""
MASKS = {
    "scl": r"scl|scene.classification(.map)?",
    "qa_pixel": r"qa.?pixel",
    "pixel_qa": r"pixel.?qa",
    "bqa": r"bqa",
    "fmask": r"fmask(?!.?4$|.classes)",
    "fmask_classes": r"fmask.classes",
    "bqa_2013": r"(?!)",  # these three are known by their codes or their sensor alone
    "maxar_clouds": r"(?!)",
    "opera": r"(?!)",
    "ls_map": r"ls.map",
    "cfmask": r"cfmask(?!.conf)|fmask.?4$",
    "modis_state": r"(sur_refl_)?state(.?qa|_(250m|500m|1km))",
    "qa60": r"qa60",
    "msk_classi": r"msk.classi(.b00)?(?!.(opaque|cirrus|snow))",
    "udm2": r"(ortho.)?udm2",
    "udm": r"(analytic(ms)?.)?(dn.)?udm",
    "nonzero": r"msk.classi.(opaque|cirrus)|clm",
}
WORDS = {
    "rededge2": r"red.?edge.?2|re2",
    "rededge3": r"red.?edge.?3|re3",
    "nir08": r"nir.?08|nir.?narrow|narrow.?nir|red.?edge.?4",
    "rededge1": r"red.?edge(.?1)?|re1",
    "nir09": r"nir.?09|nir.?2|near.?ir.?2|water.?vapou?r",
    "coastal": r"(coastal|deep|ultra).?blue|coastal(.aerosol)?|^aerosols?$",
    "cirrus": r"cirrus",
    "swir22": r"(swir|short.?wave.infra.?red).?(22|2|3)",
    "swir16": r"(swir|short.?wave.infra.?red)(.?(16|1))?",
    "lwir": r"lwir(.?1[12])?|thermal(.infra.?red)?(.?[12])?|tirs?.?[12]",
    "nir": r"nir(.?1|.?broad)?|near.?(infra.?red|ir)(.?1)?|infra.?red|(n|ir)$",
    "green_i": r"green.i",  # PlanetScope's second, bluer green
    "yellow": r"yellow",
    "red": r"red|r$|^(rot|rouge|rojo|rosso|vermelho)$",
    "green": r"green(.ii)?|g$|^(grün|gruen|verde|vert)$",
    "blue": r"blue|b$|^(blau|bleu|azul|blu)$",
    "pan": r"pan(chromatic)?",
}
NOT_IMAGERY = re.compile(
    r"(?i)(?<![a-z])(tci_[rgb]\b|msk_(?!classi)|msk_classi_snow|(view|sun)_(zenith|azimuth)|quality_(?!scene_class)|"
    r"detector_footprint|sr_(qa_)?aerosol|sr_cloud|qa_radsat|gm_b\d)|^B_|^\."
)
"""Angles, flags and display copies that carry a band's name."""
_IN_A_WORD = r"[a-z0-9\u00c0-\u036f]"
"""With accents, or "Grün" would end in the N of near-infrared."""


def _tokens(patterns: dict[str, str]) -> re.Pattern[str]:
    choices = "|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items())
    return re.compile(rf"(?i)(?<!{_IN_A_WORD})(?:{choices})(?!{_IN_A_WORD})")


_MASK, _WORD, _POLARISATION = _tokens(MASKS), _tokens(WORDS), _tokens({name: name for name in RADAR})
_LEVELS = "sr|st|toa|ta|bt|sre|fre|sur_refl"
_NUMBER = _tokens({"number": rf"(({_LEVELS})_?)?(b|band[ _]?|nn)0?(?P<digits>8a|3n|\d\d?)(_vcid_\d)?"})
_RATIO = re.compile(r"(?i)B\d\w?\)? ?/ ?\(?B\d")
_RESOLUTION = re.compile(r"(?i)[_-]([126]0)m(?![a-z0-9])")
IMAGE_NUMBER = re.compile(r"(?i)(?<=-\d{6}-[0-9a-f]{6}-)00\d")
"""Each polarisation of a Sentinel-1 product has its own, after the orbit and the data take."""


class Label(NamedTuple):
    code: str
    before: str
    after: str
    """The name on either side of the code."""

    @property
    def scene(self) -> str:
        """What the files of one scene have in common."""
        before = re.sub(r"^L7[12](?=\d{6}_)", "L7", self.before)
        after = IMAGE_NUMBER.sub("", _RESOLUTION.sub("", self.after))
        return re.sub(r"[\W_]+", "", before + after).lower()


def file_label(stem: str) -> Label | None:
    """Place names hold colours too ("red_river_B04"), so a word counts only if it is beside the number, or alone."""
    if NOT_IMAGERY.search(stem):
        return None
    mask, number, polarisation, word = (_last(kind, stem) for kind in (_MASK, _NUMBER, _POLARISATION, _WORD))
    if number and word and not mask and word.start() - number.end() in (1, 2):
        return Label(_code(word), stem[: number.start()], stem[word.end() :])
    found = mask or polarisation or number or word
    return Label(_code(found), stem[: found.start()], stem[found.end() :]) if found else None


def band_code(description: str) -> str | None:
    """Of a band within a file. Here a word is surer than a number."""
    if NOT_IMAGERY.search(description):
        return None
    if len(_POLARISATION.findall(description)) > 1 or _RATIO.search(description):
        return None
    found = (_last(kind, description.strip()) for kind in (_MASK, _POLARISATION, _WORD, _NUMBER))
    return next(map(_code, filter(None, found)), None)


def is_number(code: str | None) -> bool:
    return bool(code and code.startswith("B"))


def resolution(stem: str) -> int:
    """In metres, where a product holds a band at several; otherwise 0."""
    return int(found[1]) if (found := _RESOLUTION.search(stem)) else 0


def _last(kind: re.Pattern[str], text: str) -> re.Match[str] | None:
    return next(reversed(list(kind.finditer(text))), None)


def _code(found: re.Match[str]) -> str:
    return f"B{found['digits'].upper()}" if found.lastgroup == "number" else str(found.lastgroup)
