<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="0.8" alphaBand="-1" classificationMin="0" classificationMax="1">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" classificationMode="1" minimumValue="0" maximumValue="1" labelPrecision="1" clip="0">
          <item value="0" color="#320a5e" alpha="0" label="No evidence"/>
          <item value="0.15" color="#781c6d" alpha="170" label="0.15"/>
          <item value="0.4" color="#dd513a" alpha="240" label="0.4"/>
          <item value="0.7" color="#fca50a" alpha="255" label="0.7"/>
          <item value="1" color="#fcffa4" alpha="255" label="Strong evidence"/>
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>
