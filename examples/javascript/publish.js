// Publishes the JSON on standard input, an event or a list of them, and prints the engine's verdict.
//
//   echo '{"kind": "Machine", "name": "bastion", "ready": true}' | node publish.js observed
import { text } from "node:stream/consumers";
import { Fleet } from "./fleet.js";

/** @type {import("./fleet.js").EventClass[]} */
const classes = ["spec", "observed", "result", "operator", "request"];
const eventClass = classes.find((name) => name === process.argv[2]);
if (!eventClass) {
  console.error(`usage: node publish.js ${classes.join("|")} < events.json`);
  process.exit(2);
}

const events = JSON.parse(await text(process.stdin));
const fleet = await Fleet.connect();
try {
  const seq = await fleet.publish(eventClass, events);
  console.log(`stored as message ${seq}`);
  const { rejected, skipped } = await fleet.verdict(seq);
  for (const o of skipped) console.log(`event ${o.index} was skipped: ${JSON.stringify(o.text)}`);
  for (const o of rejected) console.error(`event ${o.index} was rejected: ${JSON.stringify(o.text)}`);
  process.exitCode = rejected.length > 0 ? 1 : 0;
} finally {
  await fleet.connection.close();
}
