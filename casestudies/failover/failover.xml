<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE nta PUBLIC '-//Uppaal Team//DTD Flat System 1.1//EN' 'http://www.it.uu.se/research/group/darts/uppaal/flat-1_2.dtd'>
<nta>
	<declaration>// A primary server sends heartbeats to two standbys. One that hears nothing for too long takes over.
const int PERIOD = 10;    // between heartbeats
const int TIMEOUT = 30;   // of the first standby
const int FALLBACK = 40;  // of the second
const int LATENCY = 4;    // at most, and less than PERIOD
const int LOSSES = 1;     // heartbeats in a row that a link may lose

typedef int[0,1] id_t;
const int PATIENCE[id_t] = { TIMEOUT, FALLBACK };

broadcast chan beat, claim;
chan deliver[id_t];
clock outage;</declaration>
	<template>
		<name>Primary</name>
		<declaration>clock t;</declaration>
		<location id="id0" x="0" y="0">
			<name x="-10" y="20">Up</name>
			<label kind="invariant" x="-40" y="36">t &lt;= PERIOD</label>
		</location>
		<location id="id1" x="200" y="0">
			<name x="185" y="20">Down</name>
		</location>
		<init ref="id0"/>
		<transition>
			<source ref="id0"/>
			<target ref="id0"/>
			<label kind="guard" x="-40" y="-112">t == PERIOD</label>
			<label kind="synchronisation" x="-40" y="-96">beat!</label>
			<label kind="assignment" x="-40" y="-80">t = 0</label>
			<nail x="-30" y="-60"/>
			<nail x="30" y="-60"/>
		</transition>
		<transition>
			<source ref="id0"/>
			<target ref="id1"/>
			<label kind="assignment" x="65" y="-20">outage = 0</label>
		</transition>
	</template>
	<template>
		<name>Link</name>
		<parameter>const id_t id</parameter>
		<declaration>clock x;
int[0,LOSSES] lost;</declaration>
		<location id="id2" x="0" y="0">
			<name x="-60" y="-8">Empty</name>
		</location>
		<location id="id3" x="240" y="0">
			<name x="260" y="-16">Carrying</name>
			<label kind="invariant" x="260" y="0">x &lt;= LATENCY</label>
		</location>
		<init ref="id2"/>
		<transition>
			<source ref="id2"/>
			<target ref="id3"/>
			<label kind="synchronisation" x="80" y="-36">beat?</label>
			<label kind="assignment" x="80" y="-20">x = 0, lost = 0</label>
		</transition>
		<transition>
			<source ref="id2"/>
			<target ref="id2"/>
			<label kind="guard" x="-40" y="-112">lost &lt; LOSSES</label>
			<label kind="synchronisation" x="-40" y="-96">beat?</label>
			<label kind="assignment" x="-40" y="-80">lost++</label>
			<nail x="-30" y="-60"/>
			<nail x="30" y="-60"/>
		</transition>
		<transition>
			<source ref="id3"/>
			<target ref="id2"/>
			<label kind="guard" x="90" y="64">x &gt;= 1</label>
			<label kind="synchronisation" x="90" y="80">deliver[id]!</label>
			<nail x="120" y="60"/>
		</transition>
	</template>
	<template>
		<name>Standby</name>
		<parameter>const id_t id</parameter>
		<declaration>clock silence;</declaration>
		<location id="id4" x="0" y="0">
			<name x="-90" y="-16">Watching</name>
			<label kind="invariant" x="-190" y="0">silence &lt;= PATIENCE[id]</label>
		</location>
		<location id="id5" x="300" y="0">
			<name x="280" y="20">Active</name>
		</location>
		<location id="id6" x="0" y="140">
			<name x="-90" y="132">Following</name>
		</location>
		<init ref="id4"/>
		<transition>
			<source ref="id4"/>
			<target ref="id4"/>
			<label kind="synchronisation" x="-40" y="-96">deliver[id]?</label>
			<label kind="assignment" x="-40" y="-80">silence = 0</label>
			<nail x="-30" y="-60"/>
			<nail x="30" y="-60"/>
		</transition>
		<transition>
			<source ref="id4"/>
			<target ref="id5"/>
			<label kind="guard" x="60" y="-36">silence &gt;= PATIENCE[id]</label>
			<label kind="synchronisation" x="60" y="-20">claim!</label>
		</transition>
		<transition>
			<source ref="id4"/>
			<target ref="id6"/>
			<label kind="synchronisation" x="8" y="60">claim?</label>
		</transition>
		<transition>
			<source ref="id5"/>
			<target ref="id5"/>
			<label kind="synchronisation" x="260" y="-80">deliver[id]?</label>
			<nail x="270" y="-60"/>
			<nail x="330" y="-60"/>
		</transition>
		<transition>
			<source ref="id6"/>
			<target ref="id6"/>
			<label kind="synchronisation" x="-40" y="204">deliver[id]?</label>
			<nail x="-30" y="200"/>
			<nail x="30" y="200"/>
		</transition>
	</template>
	<system>system Primary, Link, Standby;</system>
	<queries>
		<query>
			<formula>A[] forall (i : id_t) Standby(i).Active imply Primary.Down</formula>
			<comment>No standby takes over from a primary that is still up.</comment>
		</query>
		<query>
			<formula>Primary.Down --&gt; exists (i : id_t) Standby(i).Active</formula>
			<comment>After a crash, some standby takes over.</comment>
		</query>
		<query>
			<formula>sup{Primary.Down &amp;&amp; Standby(0).Watching}: outage</formula>
			<comment>The longest time without a server.</comment>
		</query>
	</queries>
</nta>
