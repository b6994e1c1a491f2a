<!-- <configuration><fcd-output.geo value="true"/></configuration> -->
<fcd-export>
<timestep time="00:00:00"/>
<timestep time="1.00"><vehicle id="a" x="13.3301" y="52.5"/><person id="p" x="13.3" y="52.5"/></timestep>
<timestep time="2.00"><vehicle id="a" x="13.3302" y="52.5"/><vehicle id="b" x="13.34" y="52.51"/></timestep>
<timestep time="3.00"><vehicle id="b" x="13.3401" y="52.51"/></timestep>
</fcd-export>
