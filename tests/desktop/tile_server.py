"""A local XYZ, WMS and WMTS server for one raster. Run as a script, it prints its port.

It wants the login ann:hunter2. Under /patchy/, a stripe of tiles fails and another is blank; under /gone/, all fail.
"""

import base64
import sys
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlparse

import numpy as np
import rasterio
from rasterio.io import MemoryFile
from rasterio.transform import from_bounds
from rasterio.vrt import WarpedVRT

HALF = 20037508.342789244
WMS = """<WMS_Capabilities version="1.3.0" xmlns:xlink="http://www.w3.org/1999/xlink"><Capability><Request><GetMap>
<Format>image/png</Format><DCPType><HTTP><Get><OnlineResource xlink:href="{url}/wms?"/></Get></HTTP></DCPType></GetMap>
</Request><Layer><Name>photo</Name><CRS>EPSG:3857</CRS>
<BoundingBox CRS="EPSG:3857" minx="-2e7" miny="-2e7" maxx="2e7" maxy="2e7"/></Layer></Capability></WMS_Capabilities>"""
WMTS = """<Capabilities xmlns="http://www.opengis.net/wmts/1.0" xmlns:ows="http://www.opengis.net/ows/1.1"
version="1.0.0">
<Contents><Layer><ows:Identifier>photo</ows:Identifier><Style><ows:Identifier>default</ows:Identifier></Style>
<Format>image/png</Format><TileMatrixSetLink><TileMatrixSet>web</TileMatrixSet></TileMatrixSetLink>
<ResourceURL format="image/png" resourceType="tile"
template="{url}/xyz/{{TileMatrix}}/{{TileCol}}/{{TileRow}}"/></Layer>
<TileMatrixSet><ows:Identifier>web</ows:Identifier><ows:SupportedCRS>EPSG:3857</ows:SupportedCRS>{levels}</TileMatrixSet>
</Contents></Capabilities>"""
LEVELS = "".join(
    f"<TileMatrix><ows:Identifier>{z}</ows:Identifier><ScaleDenominator>{2 * HALF / 256 / 2**z / 0.00028}"
    f"</ScaleDenominator><TopLeftCorner>{-HALF} {HALF}</TopLeftCorner><TileWidth>256</TileWidth>"
    f"<TileHeight>256</TileHeight><MatrixWidth>{2**z}</MatrixWidth><MatrixHeight>{2**z}</MatrixHeight></TileMatrix>"
    for z in range(20)
)


def png(values):
    with MemoryFile() as memory:
        with memory.open(
            driver="PNG", count=len(values), height=values.shape[1], width=values.shape[2], dtype="uint8", zlevel=1
        ) as f:
            f.write(values)
        return memory.read()


@cache
def render(box, width, height):
    place = {"crs": "EPSG:3857", "transform": from_bounds(*box, width, height), "width": width, "height": height}
    with rasterio.open(sys.argv[1]) as source, WarpedVRT(source, **place, add_alpha=True, resampling=2) as warped:
        return png(warped.read())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        allowed = self.headers["Authorization"] == f"Basic {base64.b64encode(b'ann:hunter2').decode()}"
        body = self.answer() if allowed else None
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "image/png" if body and body.startswith(b"\x89PNG") else "text/xml")
        self.end_headers()
        self.wfile.write(body or b"")

    def answer(self):
        address, url = urlparse(self.path), f"http://127.0.0.1:{self.server.server_port}"
        kind, *tile = address.path.strip("/").split("/")
        query = {key.upper(): value for key, value in parse_qsl(address.query)}
        if "BBOX" in query:
            return render(tuple(map(float, query["BBOX"].split(","))), int(query["WIDTH"]), int(query["HEIGHT"]))
        if kind in ("wms", "wmts"):
            return (WMS if kind == "wms" else WMTS).format(url=url, levels=LEVELS).encode()
        zoom, x, y = map(int, tile)
        if kind == "gone":
            return None
        if kind == "patchy" and y % 4 < 2:
            return png(np.full((3, 256, 256), 238, np.uint8)) if y % 4 else None
        side = 2 * HALF / 2**zoom
        return render((x * side - HALF, HALF - (y + 1) * side, (x + 1) * side - HALF, HALF - y * side), 256, 256)


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)  # Qt may open a connection and leave it idle
    print(server.server_port, flush=True)
    server.serve_forever()
