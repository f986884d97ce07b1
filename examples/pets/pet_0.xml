<annotation>
  <size><width>640</width><height>480</height></size>
  <object><name>cat</name><bndbox><xmin>74</xmin><ymin>40</ymin><xmax>164</xmax><ymax>110</ymax></bndbox></object>
  <object><name>dog</name><bndbox><xmin>140</xmin><ymin>24</ymin><xmax>230</xmax><ymax>94</ymax></bndbox></object>
</annotation>
