// A typical transformer of Mirth's. mirth_rules.yaml does the same.
msg.MSH["MSH.5"]["MSH.5.1"] = "EMR";
msg.MSH["MSH.6"]["MSH.6.1"] = msg.MSH["MSH.4"]["MSH.4.1"].toString();
let mrn = msg.PID["PID.3"][0]["PID.3.1"].toString();
while (mrn.length < 10) {
  mrn = `0${mrn}`;
}
msg.PID["PID.2"]["PID.2.1"] = mrn;
msg.PID["PID.5"]["PID.5.1"] = msg.PID["PID.5"]["PID.5.1"].toString().toUpperCase();
const classes = { I: "INP", O: "OUT" };
const own = msg.PV1["PV1.2"]["PV1.2.1"].toString();
msg.PV1["PV1.2"]["PV1.2.1"] = classes[own] || own;
channelMap.put("mrn", mrn);
for (let i = 0; i < msg.OBX.length(); i++) {
  msg.OBX[i]["OBX.1"]["OBX.1.1"] = i + 1;
}
