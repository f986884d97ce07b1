<annotation>
  <size><width>640</width><height>480</height></size>
  <object><name>Dog</name><bndbox><xmin>23</xmin><ymin>28</ymin><xmax>113</xmax><ymax>98</ymax></bndbox></object>
  <object><name>cat</name><bndbox><xmin>94</xmin><ymin>175</ymin><xmax>184</xmax><ymax>245</ymax></bndbox></object>
</annotation>
