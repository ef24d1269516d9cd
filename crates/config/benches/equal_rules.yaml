[set: { path: PID-9, template: "{PID-5.1}, {PID-5.2}" }, set: { path: PID-18, template: "{MSH-4}-{PID-3.1}" }, set: { path: MSH-5, template: "{MSH-9.2}" }]
