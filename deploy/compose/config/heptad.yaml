# /hl7 is the volume `folders`. A change here is taken up without a restart.
sources:
  adt:
    mllp: { listen: 0.0.0.0:2575 }
  lab:
    folder: { path: /hl7/in }
links:
  archive:
    folder: { path: /hl7/out }
destinations:
  everything:
    link: archive

# How the containers find each other.
data_dir: /tmp/heptad
database_url: ${DATABASE_URL}
nats_url: ${NATS_URL}
services:
  ingest: { listen: 0.0.0.0:8471, address: ingest:8471 }
  store: { listen: 0.0.0.0:8471, address: store:8471 }
  router: { listen: 0.0.0.0:8471, address: router:8471 }
  scheduler: { listen: 0.0.0.0:8471, address: scheduler:8471 }
  console: { listen: 0.0.0.0:8471, address: console:8471 }
console: { listen: 0.0.0.0:8470 }
