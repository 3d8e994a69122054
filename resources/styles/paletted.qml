<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="1" opacity="$opacity" alphaBand="-1">
      <colorPalette>$entries</colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>
