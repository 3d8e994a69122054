<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="0.8" alphaBand="-1" classificationMin="0" classificationMax="1">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" classificationMode="1" minimumValue="0" maximumValue="1" labelPrecision="1" clip="0">
          <item value="0" color="#3b0f70" alpha="0" label="0"/>
          <item value="0.2" color="#8c2981" alpha="200" label="0.2"/>
          <item value="0.5" color="#de4968" alpha="255" label="0.5"/>
          <item value="0.8" color="#fe9f6d" alpha="255" label="0.8"/>
          <item value="1" color="#fcfdbf" alpha="255" label="1"/>
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>
