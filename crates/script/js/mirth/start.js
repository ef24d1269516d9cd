// What the other files of this folder add to. connector.js ends by handing it over to the sandbox.
(heptad, methods) => ({
  heptad,
  host: heptad.host,
  /** Those of XML, whose calls the translator marks. */
  methods,
  /** What no global leads to, and must be frozen all the same. */
  classes: [],
  /** The classes of Mirth's own packages. */
  utilities: {},
  globals: {},
  /** Globals that are made when a run first reads them. */
  variables: {},
  run: undefined,
});
