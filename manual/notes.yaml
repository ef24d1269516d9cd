# What the reference says that it cannot read from the code. `make reference` names what is missing here, or left over.

# `about` takes the place of the description in the source.
metrics:
  heptad.alerts: { labels: kind }
  heptad.batch.size: { labels: stream, about: How many items a service took from a stream at once }
  heptad.delivery.latency:
    labels: link queue
    about: The time from acceptance to delivery. It is only as exact as the hosts' clocks
  heptad.delivery.tries: { labels: link queue outcome, about: "Tries at delivery. `outcome` is `delivered`, `retry` or `parked`" }
  heptad.hop.latency: { labels: stream, about: The time from writing a batch to a stream until its reader was done with it }
  heptad.job.documents:
    labels: agent result
    about: Documents that agents added, updated, archived, left unchanged or failed on
  heptad.job.duration: { labels: agent outcome, about: "How long runs of agents took. `outcome` is `succeeded` or `failed`" }
  heptad.link.state: { labels: link state }
  heptad.messages.accepted: { labels: source, about: Messages that were accepted }
  heptad.messages.routed:
    labels: source decision
    about: Messages that were routed. `decision` is `queued`, `binned`, `unmatched` or `transform_failed`
  heptad.messages.stored:
    labels: source verdict
    about: Receipts that were stored. For duplicates, `verdict` is `repeat`, `revised` or `other_patient`
  heptad.ownership.takeovers: { labels: kind, about: "Lanes, links and folders that this replica took on" }
  heptad.parts: { labels: component kind }
  heptad.problems: { labels: component kind, about: "How many of this replica's parts have a problem in `heptad status`" }
  heptad.queue.age: { labels: link queue, about: How long a queue's oldest copy has waited }
  heptad.queue.depth: { labels: link queue, about: Copies that wait in a queue }
  heptad.queue.parked: { labels: link queue, about: Parked copies }
  heptad.ready: { labels: component }
  heptad.stream.age: { labels: stream, about: How long a stream's oldest batch has waited }
  heptad.stream.backlog: { labels: stream, about: Batches that wait in a stream }
  heptad.stream.limit: { labels: stream, about: "The most that a stream may hold, which is `broker.max_bytes`" }
  heptad.stream.usage: { labels: stream, about: The size of the batches that wait in a stream }
  messaging.client.consumed.messages: { labels: messaging.*, about: Items read from each stream }
  messaging.client.operation.duration: { labels: messaging.* error.type, about: How long a write to a stream took }
  messaging.client.sent.messages: { labels: messaging.* error.type, about: Items written to each stream }

# The tables that users may build on. `own` has the columns that they may not. A column with an SQL comment needs no entry.
tables:
  HL7_HL7Data:
    about: One row for each HL7 message. A duplicate takes over the row of the message before it
    columns:
      MessageID: The message's id, which its duplicates keep. The segment tables join on it
      DateLoaded: When it first arrived. Sorting by this gives a source's order
      LastLoaded: When it last arrived
      LoadCount: How often it has arrived
      Revision: Rises when a duplicate differs beyond MSH-7
      Inbound: 1 if it came from a source
      Outbound: 1 if your SQL submitted it
      Loaded: 1 once its manifest and segment rows are all there
      Processed: Yours to set. It is 0 when the message is new or changed, and 999 when `after_load` failed
      Warnings: How many things about it were odd
      SegmentCount: How many segments it has
      MessageSize: Its size in bytes
      MsgControl: MSH-10
      PartnerAPP: MSH-3, 4, 5, 6, 9.1 and 9.2, joined by `|`
      MsgType: MSH-9.1
      MsgEvent: MSH-9.2
      PatientID: PID-3.1, or else PID-2.1
      Source: The source's name
      StatusMessage: The warnings, or the error of `after_load`
      Charset: The character set that it came in
      HL7Message: Its whole text
      OriginalBytes: The bytes that were received. NULL if they are just `HL7Message` in UTF-8
    own: LastRouted DuplicateKey Digest
  HL7_MessageManifest:
    about: One row for each segment of a message
    columns:
      MessageID: The message
      SegmentIDX: The segment's position. MSH is 1
      ParentIDX: The position of the segment that it is under, such as an OBX's OBR or SPM
      SegmentName: Such as OBX
  HL7_HL7History:
    about: One row for each message that a different duplicate has replaced
    columns:
      MessageID: The message in `HL7Data`
      DateReplaced: When it was replaced
      Revision: Its `Revision` until then
      PatientID: Its patient
      Charset: As in `HL7Data`
      HL7Message: Its whole text
      OriginalBytes: As in `HL7Data`
  heptad_journal:
    about: A view with one row for each receipt, of all schemas and formats
    columns:
      id: The receipt's id
      stored_at: When it was stored
      accepted_at: When it was accepted
      size: The message's size in bytes
      revision: Which `Revision` of the message it brought
      message_id: Its `MessageID` in `HL7Data`
      follows: The receipt that it resends or replaces
      reason: Why it was rejected, or parked as a whole
      source: The source's name
      origin: The file's name, or the sender's address
      schema: The prefix of its tables
      message_type: Such as ADT^A01
      control_id: MSH-10
      patient_id: The patient's id
      patient_name: The patient's name
      charset: The character set that it came in
      body: The exact bytes, where `HL7Data` does not have them, as for a rejected message or another format
      routed_at: When it was routed
      bin: The bin that took it
      rules_version: The version of the rules that routed it
      state: The state that `heptad messages` shows
      format: Its format. NULL is HL7
    own: serial lane only_part only_destination routed verdict closed_as terms header
  heptad_bodies:
    about: One row for each message that is not HL7
    columns:
      receipt_id: Its `id` in `heptad_journal`, whose `body` has the exact bytes
      source: The source's name
      format: The source's format
      accepted_at: When it was accepted
      text: The message as text. NULL for binary
      json: JSON as it came, a CSV row by its headings, or XML with `@` before each attribute
      warnings: What was odd about it
  heptad_traffic:
    about: >-
      The counts behind `heptad report`, with a row for each hour, source and destination. They stay when messages are removed
    columns:
      hour: The start of the hour
      source: The source's name
      destination: The destination's name. It is empty in the source's own row, which has the next four columns
      received: Messages that were accepted, without resends
      duplicates: How many of those were duplicates
      rejected: How many of those could not be read, or were refused
      resent: Messages that were resent, replayed or edited
      delivered: Copies that were delivered
      parked: Copies that were parked
      total_delay: The seconds from acceptance to delivery, added up over the delivered copies
      longest_delay: The longest of those, in seconds
  heptad_audit:
    about: The audit trail
    columns:
      id: The entry's id
      happened_at: When
      actor: Who
      role: Their role
      action: Such as `searched`, `viewed` or `resent`
      operation: The call that was made
      detail: What was asked for, without the bodies of messages
      peer: The caller's address
      denied: Whether it was refused
  heptad_script_state:
    about: What scripts keep in `state`
    columns:
      key: The key
      value: Its value
      changed_at: When it was last set
