<!-- A bright line on a dark casing reads on any ground, and leaves the change itself in view. -->
<symbol name="$name" type="fill" alpha="1">
  <layer class="SimpleFill" enabled="1" pass="0">
    <Option type="Map">
      <Option name="color" type="QString" value="$rgb,$fill"/>
      <Option name="outline_color" type="QString" value="20,20,20,170"/>
      <Option name="outline_width" type="QString" value="0.8"/>
      <Option name="joinstyle" type="QString" value="round"/>
    </Option>
    <data_defined_properties>
      <Option type="Map">
        <Option name="properties" type="Map">
          <Option name="fillStyle" type="Map">
            <Option name="active" type="bool" value="$hatched"/>
            <Option name="type" type="int" value="3"/>
            <Option name="expression" type="QString" value="if(kind IN ('vegetation_gained', 'dried', 'demolished'), 'b_diagonal', 'solid')"/>
          </Option>
          <Option name="fillColor" type="Map">
            <Option name="active" type="bool" value="$hatched"/>
            <Option name="type" type="int" value="3"/>
            <Option name="expression" type="QString" value="if(kind IN ('vegetation_gained', 'dried', 'demolished'), set_color_part(@value, 'alpha', 255), @value)"/>
          </Option>
        </Option>
      </Option>
    </data_defined_properties>
  </layer>
  <layer class="SimpleLine" enabled="1" pass="0">
    <Option type="Map">
      <Option name="line_color" type="QString" value="$rgb,255"/>
      <Option name="line_width" type="QString" value="0.4"/>
      <Option name="joinstyle" type="QString" value="round"/>
    </Option>
  </layer>
</symbol>
