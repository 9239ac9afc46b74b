// The subjects that a publisher and a subscriber share. docs/guides/publishing.md describes them.
import { randomUUID } from "node:crypto";
import { jetstream } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

/**
 * @typedef {"spec" | "observed" | "result" | "operator" | "request"} EventClass
 * @typedef {{kind: string} & Record<string, unknown>} FleetEvent `foldout schema` has the fields of each kind.
 * @typedef {{index: number, code: string, text: string, decision: string}} Objection
 * @typedef {{rejected: Objection[], skipped: Objection[]}} Verdict
 */

// The engine may take 10 seconds to catch up before it answers.
const answerTimeout = 15_000;

export class Fleet {
  /**
   * @param {import("@nats-io/transport-node").NatsConnection} connection
   * @param {string} name
   */
  constructor(connection, name) {
    this.connection = connection;
    this.name = name;
    this.js = jetstream(connection);
  }

  /** Connects to $NATS_URL, for the fleet $FOLDOUT_FLEET. */
  static async connect() {
    const { NATS_URL, NATS_USER, NATS_PASSWORD, FOLDOUT_FLEET } = process.env;
    if (!NATS_URL) throw new Error("set NATS_URL, such as nats://127.0.0.1:4222");
    const connection = await connect({ servers: NATS_URL, user: NATS_USER, pass: NATS_PASSWORD, maxReconnectAttempts: -1 });
    return new Fleet(connection, FOLDOUT_FLEET || "default");
  }

  /**
   * Stores events of one class as one message, and returns its sequence number.
   * @param {EventClass} eventClass
   * @param {FleetEvent | FleetEvent[]} events
   */
  async publish(eventClass, events) {
    // Without an acknowledgement it may or may not be stored. Under one ID, a repeat is stored once.
    const msgID = randomUUID();
    for (let attempt = 1; ; attempt++) {
      try {
        const ack = await this.js.publish(`foldout.${this.name}.events.${eventClass}`, JSON.stringify(events), { msgID });
        return ack.seq;
      } catch (error) {
        if (attempt === 6) throw error;
        await new Promise((resolve) => setTimeout(resolve, 250 * attempt));
      }
    }
  }

  /**
   * Waits for what the engine made of a message. Stored does not mean applied.
   * @param {number} seq
   * @returns {Promise<Verdict>}
   */
  verdict(seq) {
    return this.ask("verdict", { seq });
  }

  /**
   * Puts a question to the engine, and throws if it cannot answer.
   * @template Reply
   * @param {"verdict" | "claim"} subject
   * @param {object} question
   * @returns {Promise<Reply>}
   */
  async ask(subject, question) {
    const message = await this.connection.request(`foldout.${this.name}.${subject}`, JSON.stringify(question), { timeout: answerTimeout });
    /** @type {Reply & {error?: string}} */
    const reply = message.json();
    if (reply.error) throw new Error(reply.error);
    return reply;
  }
}
