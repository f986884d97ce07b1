<annotation>
  <size><width>640</width><height>480</height></size>
  <object><name>dog</name><bndbox><xmin>117</xmin><ymin>83</ymin><xmax>207</xmax><ymax>153</ymax></bndbox></object>
  <object><name>dog</name><bndbox><xmin>21</xmin><ymin>111</ymin><xmax>111</xmax><ymax>181</ymax></bndbox></object>
</annotation>
