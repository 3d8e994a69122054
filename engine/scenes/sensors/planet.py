"""Planet's analytic products: PlanetScope with four or eight bands, RapidEye and SkySat."""

import re
from dataclasses import replace

from ..probe import Probe
from ..product import Product, Scaling
from .base import Sensor

_REFLECTANCE = r"_SR(?![A-Za-z])|(?i:_toar|surface.?reflectance|analytic_(8b_)?sr)|atmospheric_correction"
DIMMEST_RADIANCE = 1500
"""As stored. The air alone sends back more blue light than this, whereas the darkest ground reflects less."""


def describe(product: Product, probe: Probe) -> Product:
    """Radiance becomes reflectance by the coefficients in the scene's metadata. A composite's name does not say."""
    if product.says("composite_udm") and min(probe.level(band, 1) for band in product.bands[:2]) < DIMMEST_RADIANCE:
        return replace(product, names=[*product.names, "surface reflectance"])
    text = "" if product.says(_REFLECTANCE) else product.metadata(r"(AnalyticMS\w*_)?metadata\w*\.xml")
    coefficients = re.findall(r"<ps:reflectanceCoefficient>([^<]+)", text)
    if len(coefficients) != len(product.bands) or probe.dtype(product.bands[0]) != "uint16":
        return product
    pairs = zip(product.bands, coefficients, strict=True)
    return product.with_bands([replace(band, scaling=Scaling(float(scale))) for band, scale in pairs])


SENSORS = (
    Sensor(
        "planet",
        "Planet",
        identifier=(
            r"_[13][AB]_(Analytic|Visual)|_BGRN_|AnalyticMS|_ssc\w+_(analytic|pansharp)|_RE[1-5]_3A"
            r"|atmospheric_correction|composite_udm"
        ),
        nickname=r"(?i)planet|superdove|psscene|rapideye|skysat|^composite",
        metres=((2.6, 5.1),),
        stacks=(
            "blue green red nir",
            "coastal blue green_i green yellow red rededge1 nir",
            "blue green red rededge1 nir",
        ),
        scalings=(Scaling(1e-4, when=_REFLECTANCE),),
        describe=describe,
    ),
)
