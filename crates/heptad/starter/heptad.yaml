# yaml-language-server: $schema=heptad.schema.json
# Heptad's configuration. `heptad check` finds mistakes, and `heptad up` runs it.
# Relative paths start at this file's folder, and any section may be left out.

# A private Postgres and NATS keep their files here.
data_dir: data

# To use servers of your own, give their URLs.
# database_url: ${DATABASE_URL}
# nats_url: ${NATS_URL}

# Where messages come from. Every field is loaded into tables such as HL7_HL7Data and HL7_Segment_PID_A.
sources:
  lab:
    # Drop .hl7 files here. Once its messages are safe, a file moves to the archive.
    folder: { path: in/lab, archive: archive/lab }
  adt:
    # Senders connect here. To take messages from other machines, listen on 0.0.0.0:2575.
    mllp: { listen: 127.0.0.1:2575 }

# Where messages can go. A link is tried again until it takes the message.
links:
  billing:
    folder: { path: out/billing }
  chart:
    folder: { path: out/chart }
    # Or a receiver on the network, in place of the folder:
    # mllp: { address: 127.0.0.1:2576 }

# Which messages go where. Each destination that matches gets a copy.
destinations:
  admissions:
    match: { MSH-9.1: ADT }
    transform:
      - set: { path: MSH-5, value: BILLING }
    link: billing
  results:
    # With no transform, the bytes sent are the bytes received.
    match: { MSH-9.1: ORU }
    link: chart

# Agents keep a FHIR record for each patient. Try `heptad jobs run charts`, then `heptad records`.
agents:
  charts:
    # schedule: { daily: "02:00" }
    enrol: { schema: HL7 }
    handlers:
      - labs: { schema: HL7 }
      - allergies: { schema: HL7 }
