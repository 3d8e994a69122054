<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="1" opacity="0.3" alphaBand="-1">
      <colorPalette>
        <paletteEntry value="1" color="#ff2d55" alpha="255" label="Changed"/>
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>
