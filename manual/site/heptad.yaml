# What the manual's examples name without defining it. The files that they name are beside this one.
sources:
  adt: {}
  lab: {}
links:
  emr: { folder: { path: out/emr } }
destinations:
  admissions: { sources: [adt], link: emr }
  billing: { sources: [adt], link: emr, queue: BILLING }
