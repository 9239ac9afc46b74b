// Carries out the commands for a deployment's machines, one at a time, by running a program with
// each as JSON on its standard input. docs/guides/subscribing.md describes the steps.
//
//   node subscribe.js --executor default -- ./act.sh
import { spawn } from "node:child_process";
import { once } from "node:events";
import { parseArgs } from "node:util";
import { AckPolicy, JetStreamApiCodes, JetStreamApiError } from "@nats-io/jetstream";
import { millis, nanos } from "@nats-io/transport-node";
import { Fleet } from "./fleet.js";

/**
 * @typedef {{v: number, id: string, kind: string, machine?: string, set?: string, pool?: string}} Command
 * @typedef {{claim?: "Granted" | "Settled" | "Withdrawn" | "Frozen"}} ClaimReply
 */

const { values: options, positionals: program } = parseArgs({
  allowPositionals: true,
  options: {
    executor: { type: "string", default: "default" },
    "ack-wait": { type: "string", default: "10" },
    retry: { type: "string", default: "30" },
  },
});
const ackWait = Number(options["ack-wait"]) * 1000;
const retry = Number(options.retry) * 1000;
if (program.length === 0 || !(ackWait > 0 && retry > 0)) {
  console.error("usage: node subscribe.js [--executor NAME] [--ack-wait SECONDS] [--retry SECONDS] -- PROGRAM [ARGUMENT...]");
  process.exit(2);
}

const fleet = await Fleet.connect();
const consumer = await durable(options.executor);
const keepAlive = millis((await consumer.info(true)).config.ack_wait ?? nanos(ackWait)) / 3;
/** The commands whose last claim was answered with Frozen. @type {Set<string>} */
const frozen = new Set();

// A signal lets the command in hand finish. A second one ends the process.
let stopping = false;
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => (stopping = true));

console.log(`waiting for the commands of ${options.executor}`);
while (!stopping && !fleet.connection.isClosed()) {
  // One at a time: a command fetched ahead would wait here while other subscribers stand idle.
  const message = await consumer.next({ expires: 2000 }).catch(async (error) => {
    console.error(`no command could be fetched: ${error}`);
    await new Promise((resolve) => setTimeout(resolve, 1000));
  });
  if (!message) continue;
  // Without these signs of life, a long job would go to another subscriber too.
  const working = setInterval(() => message.working(), keepAlive);
  try {
    if (await handle(decode(message.data))) message.ack();
    else message.nak(retry);
  } catch (error) {
    console.error(`command ${message.seq} will come again: ${error}`);
    message.nak(retry);
  } finally {
    clearInterval(working);
  }
}
await fleet.connection.drain();

/**
 * Finds or makes the position that all subscribers of an executor share. One that exists keeps its settings.
 * @param {string} executor
 */
async function durable(executor) {
  const stream = `FOLDOUT_${fleet.name}_COMMANDS`;
  try {
    return await fleet.js.consumers.get(stream, executor);
  } catch (error) {
    if (!(error instanceof JetStreamApiError && error.code === JetStreamApiCodes.ConsumerNotFound)) throw error;
  }
  const manager = await fleet.js.jetstreamManager(false);
  await manager.consumers.add(stream, {
    durable_name: executor,
    filter_subject: `foldout.${fleet.name}.commands.${executor}.*`,
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(ackWait),
    max_ack_pending: -1, // commands that await a retry must not block the others
  });
  return fleet.js.consumers.get(stream, executor);
}

/** @param {Uint8Array} data */
function decode(data) {
  const text = new TextDecoder().decode(data);
  if (!text.startsWith("{")) throw new Error("it is in msgpack: give its spec `encoding: json`");
  /** @type {Command} */
  const command = JSON.parse(text);
  if (command.v > 1) throw new Error(`it has format ${command.v}, and this subscriber reads 1`);
  if (command.pool) throw new Error("it is a pool's, and this subscriber reports only on machines");
  return command;
}

/**
 * Returns whether the command is finished with. Otherwise it is to come again.
 * @param {Command} command
 */
async function handle(command) {
  // A withdrawal needs no work: the command that it names is answered Withdrawn when that is claimed.
  if (["CreateSet", "DeleteSet", "WithdrawCommand"].includes(command.kind)) return true;
  const answer = await claim(command);
  console.log(`${answer} ${command.kind} ${JSON.stringify(command.machine)}`);
  if (answer === "Granted") await carryOut(command);
  if (answer === "Withdrawn") await report(command, "Withdrawn");
  return answer === "Granted" || answer === "Withdrawn" || answer === "Settled";
}

/**
 * Asks whether the engine would still issue the command. It may have waited for hours.
 * @param {Command} command
 */
async function claim(command) {
  // A peek stores nothing, so a long freeze does not fill the history with claims.
  if (frozen.has(command.id)) {
    /** @type {ClaimReply} */
    const peek = await fleet.ask("claim", { command: command.id, peek: true });
    if (peek.claim === "Frozen") return peek.claim;
    frozen.delete(command.id);
  }
  /** @type {ClaimReply} */
  const reply = await fleet.ask("claim", { command: command.id, seq: await report(command, "Started") });
  if (reply.claim === "Frozen") frozen.add(command.id);
  return reply.claim;
}

/**
 * Runs the program, which must be safe to repeat, and succeed only once the machine serves or is gone.
 * @param {Command} command
 */
async function carryOut(command) {
  // In a process group of its own, so that Ctrl-C does not stop it half-way.
  const child = spawn(program[0], program.slice(1), { stdio: ["pipe", "inherit", "inherit"], detached: true });
  child.stdin.on("error", () => {}).end(JSON.stringify(command) + "\n"); // it need not read its input
  const ending = await once(child, "exit").catch((error) => String(error));
  if (typeof ending === "string") return report(command, "FailedNoEffect", ending); // it never started
  const [code, signal] = ending;
  if (code !== 0) return report(command, "Failed", `${program[0]} ended with ${signal ?? code}`);
  // Done settles only a repair. Other commands need a report that shows their effect.
  const gone = command.kind === "DeleteMachine";
  await fleet.publish("observed", { kind: "Machine", name: command.machine, set: command.set, ready: !gone, gone, command: command.id });
  return report(command, "Done");
}

/**
 * @param {Command} command
 * @param {"Started" | "Done" | "Failed" | "FailedNoEffect" | "Withdrawn"} outcome
 * @param {string} [message]
 */
function report(command, outcome, message) {
  return fleet.publish("result", { kind: "Result", command: command.id, outcome, message });
}
