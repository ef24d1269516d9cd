<codeTemplateLibrary version="4.5.2">
<id>06ceb2ca-5978-4905-a4c6-66359dc4d337</id>
<name>Shared functions</name>
<revision>1</revision>
<lastModified>
<time>1740000000000</time>
<timezone>UTC</timezone>
</lastModified>
<description/>
<includeNewChannels>false</includeNewChannels>
<enabledChannelIds>
<string>ad790ace-d737-432c-b6a0-0fc11e7a3561</string>
</enabledChannelIds>
<disabledChannelIds/>
<codeTemplates>
<codeTemplate version="4.5.2">
<id>1627b58c-8730-4054-8ee2-3e40bba63f06</id>
<name>isTestPatient</name>
<revision>1</revision>
<lastModified>
<time>1740000000000</time>
<timezone>UTC</timezone>
</lastModified>
<contextSet>
<delegate>
<contextType>SOURCE_RECEIVER</contextType>
<contextType>SOURCE_FILTER_TRANSFORMER</contextType>
<contextType>DESTINATION_FILTER_TRANSFORMER</contextType>
<contextType>DESTINATION_DISPATCHER</contextType>
<contextType>DESTINATION_RESPONSE_TRANSFORMER</contextType>
<contextType>CHANNEL_PREPROCESSOR</contextType>
</delegate>
</contextSet>
<properties class="com.mirth.connect.model.codetemplates.BasicCodeTemplateProperties">
<type>FUNCTION</type>
<code>/**
	Whether a PID segment describes a made-up patient.

	@param {XML} pid - The segment
	@return {Boolean} true for a test patient
*/
function isTestPatient(pid) {
	return pid['PID.5']['PID.5.1'].toString().toLowerCase().indexOf('test') == 0;
}</code>
</properties>
</codeTemplate>
<codeTemplate version="4.5.2">
<id>98a5d147-9d2a-459a-9d49-da81ca5bf3b2</id>
<name>titleCase</name>
<revision>1</revision>
<lastModified>
<time>1740000000000</time>
<timezone>UTC</timezone>
</lastModified>
<contextSet>
<delegate>
<contextType>SOURCE_RECEIVER</contextType>
<contextType>SOURCE_FILTER_TRANSFORMER</contextType>
<contextType>DESTINATION_FILTER_TRANSFORMER</contextType>
<contextType>DESTINATION_DISPATCHER</contextType>
<contextType>DESTINATION_RESPONSE_TRANSFORMER</contextType>
<contextType>CHANNEL_PREPROCESSOR</contextType>
</delegate>
</contextSet>
<properties class="com.mirth.connect.model.codetemplates.BasicCodeTemplateProperties">
<type>FUNCTION</type>
<code>function titleCase(text) {
	return String(text).toLowerCase().replace(/(^|[ '-])([a-z])/g, function (all, before, letter) {
		return before + letter.toUpperCase();
	});
}</code>
</properties>
</codeTemplate>
<codeTemplate version="4.5.2">
<id>e595bcb2-8aec-40cb-a380-06cad635a00c</id>
<name>Sites</name>
<revision>1</revision>
<lastModified>
<time>1740000000000</time>
<timezone>UTC</timezone>
</lastModified>
<contextSet>
<delegate>
<contextType>SOURCE_RECEIVER</contextType>
<contextType>SOURCE_FILTER_TRANSFORMER</contextType>
<contextType>DESTINATION_FILTER_TRANSFORMER</contextType>
<contextType>DESTINATION_DISPATCHER</contextType>
<contextType>DESTINATION_RESPONSE_TRANSFORMER</contextType>
<contextType>CHANNEL_PREPROCESSOR</contextType>
</delegate>
</contextSet>
<properties class="com.mirth.connect.model.codetemplates.BasicCodeTemplateProperties">
<type>COMPILED_CODE</type>
<code>var SITES = {NORTHGATE: '01', LAKESIDE: '02'};</code>
</properties>
</codeTemplate>
<codeTemplate version="4.5.2">
<id>fdef747a-8ebc-4b1f-b689-624c068443d4</id>
<name>Snippet</name>
<revision>1</revision>
<lastModified>
<time>1740000000000</time>
<timezone>UTC</timezone>
</lastModified>
<contextSet>
<delegate>
<contextType>SOURCE_RECEIVER</contextType>
<contextType>SOURCE_FILTER_TRANSFORMER</contextType>
<contextType>DESTINATION_FILTER_TRANSFORMER</contextType>
<contextType>DESTINATION_DISPATCHER</contextType>
<contextType>DESTINATION_RESPONSE_TRANSFORMER</contextType>
<contextType>CHANNEL_PREPROCESSOR</contextType>
</delegate>
</contextSet>
<properties class="com.mirth.connect.model.codetemplates.BasicCodeTemplateProperties">
<type>DRAG_AND_DROP_CODE</type>
<code>throw 'a snippet is never part of a script';</code>
</properties>
</codeTemplate>
</codeTemplates>
</codeTemplateLibrary>
