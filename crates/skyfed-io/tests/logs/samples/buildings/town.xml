<additional>
<location netOffset="-543074.33,-5627577.65" projParameter="+proj=utm +zone=32 +ellps=WGS84"/>
<poly type="building" shape="0,0 10,0 10,10 0,0" height="30"/>
<poly type="building" geo="1" shape="9.6,50.8 9.601,50.8 9.6,50.801"><param key="building:levels" value="2"/></poly>
</additional>
