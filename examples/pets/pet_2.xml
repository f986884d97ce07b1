<annotation>
  <size><width>640</width><height>480</height></size>
  <object><name>cat</name><bndbox><xmin>17</xmin><ymin>96</ymin><xmax>107</xmax><ymax>166</ymax></bndbox></object>
</annotation>
