<?xml version="1.0" encoding="UTF-8"?>
<stock>
  <item><code>A-0017</code><name>Nuts &amp; bolts</name><count>120</count></item>
  <item><code>B-0204</code><name>Hinge &lt;small&gt;</name><count>8</count></item>
</stock>
