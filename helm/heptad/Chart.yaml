apiVersion: v2
name: heptad
description: An open HL7 v2 integration engine
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">= 1.30.0-0"
keywords: [hl7, mllp, integration]
