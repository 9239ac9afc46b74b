// Steering: which actions apply, what each will do, and the dialog that sends one.

import { app } from "./app.js";
import { button, counted, element, field, figure, h, prose, sentence, shortName, storage } from "./dom.js";
import { publish } from "./source.js";

/**
 * An action is made from what was on the screen, and keeps that however the fleet moves on.
 * @typedef {object} Action
 * @property {string} label
 * @property {string} title
 * @property {string[]} effects
 * @property {OperatorEvent} event
 * @property {"primary" | "danger"} [tone]
 * @property {Rollout} [seen]
 * @typedef {{tone: "good" | "warn" | "bad", lead: string, text: string, confirmable?: boolean}} Verdict
 */

const nameKey = "foldout-name";
const verdictTimeout = 20_000;

/** @type {{action: Action, place: Place, sending?: boolean, verdict?: Verdict} | undefined} */
let pending;

/**
 * Reports whether a rollback has machines left to bring back.
 * @param {Rollout} r
 */
export const returning = (r) => Boolean(r.rolledBack) && (r.done < r.wanted || !r.finished);

/** @param {Version} version */
const versionText = (version) => `${shortName(version.name)}${version.about ? ` (${version.about})` : ""}`;

/**
 * @param {Rollout} r
 * @returns {Action[]}
 */
export function rolloutActions(r) {
  if (r.shadow) return [];
  // The name keeps its namespace, since two teams may each have a "web".
  const [name, deployment, target] = [r.name, r.name, versionText(r.target)];
  const standing = `${figure(r.done)} of ${counted(r.wanted, "machine")} ${r.done === 1 ? "is" : "are"} up to date.`;
  /** @type {Action[]} */
  const actions = [];
  // A template that came during a pause has no set yet, to which an approval could be tied.
  if (r.stage && !r.halted && r.target.name) {
    const next = r.stage === r.stages ? "all the remaining machines" : `stage ${r.stage + 1}`;
    actions.push({
      label: "Promote", title: `Promote stage ${r.stage} of ${name}`, tone: r.wait === "AwaitingPromote" ? "primary" : undefined,
      effects: [`This ends stage ${r.stage} of ${r.stages}, with any soak that is left, and lets ${target} go on to ${next}.`, standing,
        "The approval is for this stage and this template. If either has changed, it has no effect."],
      event: { kind: "Promote", deployment, stage: r.stage, set: r.target.name },
    });
  }
  if (r.paused || r.halted) {
    const retries = r.halted && !(r.paused && r.rolledBack);
    actions.push({
      ...(retries && r.rolledBack ? { label: "Roll out again", title: `Roll out again on ${name}` } : { label: "Resume", title: `Resume ${name}` }),
      event: { kind: "Resume", deployment },
      effects: [!retries ? `This ends the pause, and lets ${name} go on to ${(!r.rolledBack && r.next) || target}.`
        : r.rolledBack ? `This ends the rollback, and rolls out again the template that was abandoned${r.next ? `: ${r.next}` : ""}.`
        : `This forgets the failures, and tries ${target} again. It is the template that halted the rollout.`, standing],
    });
  }
  if (!r.paused && (!r.halted || returning(r))) {
    actions.push({
      label: "Pause", title: `Pause ${name}`, event: { kind: "Pause", deployment },
      effects: [r.state === "Settled" ? "Nothing is rolling out. Until someone resumes, a change of template will start no rollout."
        : `No further machine is taken for the ${r.rolledBack ? "rollback" : "rollout"} until someone resumes. Work that has started stops only at a checkpoint.`, "Repair and resizing go on."],
    });
  }
  if (r.wayBack) {
    actions.push({
      label: "Roll back", title: `Roll back ${name}`, tone: "danger", event: { kind: "Rollback", deployment },
      effects: [`This takes every machine of ${name} back to ${versionText(r.wayBack)}, until its spec names another template.`,
        "It passes stages and gates. It keeps to limits, holds and the window, and waits for a pause or a freeze to end."],
    });
  }
  return actions.map((action) => ({ ...action, seen: r }));
}

/**
 * @param {string} machine
 * @returns {Action}
 */
export const releaseAction = (machine) => ({
  label: "Release", title: `Release ${machine}`, event: { kind: "Release", machine },
  effects: ["This ends its hold. It may then be deleted, updated or repaired at once."],
});

/**
 * @param {Member} m
 * @returns {Action[]}
 */
export function machineActions(m) {
  const [name, machine] = [m.name, m.name];
  /** @type {Action[]} */
  const actions = [m.hold ? releaseAction(machine) : {
    label: "Hold", title: `Hold ${name}`, event: { kind: "Hold", machine },
    effects: ["foldout will not delete, update or repair it until someone releases it, and a rollout may have to wait for it.", "Work that has started stops only at a checkpoint."],
  }];
  if (m.excluded) {
    actions.push({ label: "Include", title: `Include ${name}`, event: { kind: "Include", machine }, effects: ["This ends its exclusion. It counts again, and is updated if it is behind."] });
  } else if (m.pool || app.rollout(m.deployment)?.inPlace) {
    actions.push({
      label: "Exclude", title: `Exclude ${name}`, event: { kind: "Exclude", machine },
      effects: ["It gets no command, and rollouts go on and finish without it.", "Budgets count it as down even if it serves, and a budget that is then full stops all other work under it."],
    });
    if (m.phase === "Failed") {
      actions.push({ label: "Try again", title: `Try again on ${name}`, event: { kind: "Include", machine }, effects: ["This says that it has been mended, and has its update tried again."] });
    }
  }
  return actions;
}

/**
 * @param {Overview} overview
 * @returns {Action}
 */
export const fleetAction = ({ frozen }) => (frozen
  ? { label: "Thaw", title: "Thaw the fleet", event: { kind: "Thaw" }, effects: ["This ends the freeze. Every rollout, resizing and repair that is due starts at once."] }
  : {
    label: "Freeze", title: "Freeze the fleet", tone: "danger", event: { kind: "Freeze" },
    effects: ["All rollouts, resizing and repair stop until someone thaws the fleet.", "Workers start nothing more. Work that has started stops only at a checkpoint."],
  });

/**
 * An old picture is no ground for a decision, except for one to stop.
 * @param {Action} action
 */
const groundless = ({ event }) => (app.freshness === "stale" || Boolean(app.moment)) && !["Freeze", "Pause", "Hold"].includes(event.kind);

/** @param {Action[]} actions */
export function actionButtons(actions) {
  if (!app.steers) return null;
  return element("span", "actions", actions.map((action) => button({
    key: action.event.kind, class: `control ${action.tone ?? ""}`, "aria-label": action.title, disabled: groundless(action),
  }, () => {
    pending = { action, place: app.place };
    app.redraw();
  }, action.label)));
}

/**
 * @param {Receipt} receipt
 * @returns {Verdict}
 */
function verdictOf({ status, rejected: [rejected] = [], skipped: [skipped] = [], error = "" }) {
  if (rejected?.code === "Unconfirmed") {
    return { tone: "warn", lead: "The engine asks whether you mean it.", text: rejected.text.replace(/; if it is meant.*/, "."), confirmable: true };
  }
  if (rejected) return { tone: "bad", lead: "Refused.", text: rejected.text };
  if (skipped) return { tone: "warn", lead: "Nothing changed.", text: skipped.text };
  if (status === 200) return { tone: "good", lead: "Accepted.", text: "The engine has recorded it." };
  if (status === 202 || status >= 500) return { tone: "warn", lead: "No verdict came, and it may still take effect.", text: error };
  return { tone: "bad", lead: "Refused.", text: error };
}

/**
 * @param {Place} place
 * @param {OperatorEvent} event
 * @returns {Promise<Verdict>}
 */
async function verdictOn(place, event) {
  const signal = AbortSignal.timeout(verdictTimeout);
  const verdict = verdictOf(await publish(place, event, signal).catch(() => ({ status: 503, error: "The server did not answer." })));
  if (verdict.tone !== "good" || !event.machine || !["Hold", "Exclude"].includes(event.kind)) return verdict;
  return app.source.why(place, event.machine, "", signal).then(
    (why) => (!why.started ? verdict
      : { tone: "warn", lead: "Accepted, but too late for the work under way.", text: "That had started already, and stops only at a checkpoint. Later commands are stopped." }),
    () => ({ tone: "warn", lead: "Accepted.", text: "Whether work on the machine had started already is unknown." }));
}

/** @param {NonNullable<typeof pending>} sent */
async function send(sent) {
  const [by, note] = [field("by").value.trim(), field("note").value.trim()];
  storage()?.setItem(nameKey, by);
  const confirm = sent.verdict?.confirmable;
  sent.sending = true;
  app.redraw();
  sent.verdict = await verdictOn(sent.place, { ...sent.action.event, by, note, confirm });
  sent.sending = false;
  app.refresh();
  app.redraw();
}

/**
 * Reports whether a rollout is no longer what the dialog describes.
 * @param {Action} action
 */
function overtaken({ seen, event }) {
  const now = app.rollout(seen?.name);
  // The engine checks an approval's stage and template, but not whether another stage still follows.
  if (event.kind === "Promote") return seen?.stages !== now?.stages;
  // A resume ends the pause of a rollback if there is one, and else the rollback itself.
  const gist = (/** @type {Rollout | undefined} */ r) => JSON.stringify([r?.target.name, r?.next, r?.wayBack?.name, r?.halted, r?.rolledBack, Boolean(r?.paused)]);
  return ["Resume", "Rollback"].includes(event.kind) && gist(seen) !== gist(now);
}

/**
 * Says why an open dialog cannot be sent, if that is so.
 * @param {Action} action
 * @returns {Verdict | undefined}
 */
function obstacleTo(action) {
  if (groundless(action)) return { tone: "warn", lead: "The page is not live.", text: "This can be sent once it is." };
  return overtaken(action) ? { tone: "warn", lead: "It has changed since you opened this.", text: "Close it, and look again." } : undefined;
}

/** @param {HTMLDialogElement | null} dialog */
function showOnce(dialog) {
  if (!dialog) return;
  dialog.showModal();
  field("by").value = storage()?.getItem(nameKey) ?? "";
  field(field("by").value ? "note" : "by").focus();
}

/** The focus goes to the safe button, so that a second Enter confirms nothing. */
const focusOnce = (/** @type {HTMLElement | null} */ node) => node?.focus();

export function steeringDialog() {
  const shown = pending;
  if (!shown) return null;
  const { action, sending, verdict } = shown;
  const over = verdict && !verdict.confirmable;
  const obstacle = over || sending ? undefined : obstacleTo(action);
  const said = obstacle ?? verdict;
  const onClose = () => {
    const opener = document.activeElement;
    pending = undefined;
    // The button that opened the dialog may have gone with what it did.
    if (opener === document.body || opener?.closest("dialog")) document.querySelector("main")?.focus();
    app.redraw();
  };
  const onSubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    if (!over && !sending && !obstacle) send(shown);
  };
  const close = () => document.querySelector("dialog")?.close();
  const onCancel = (/** @type {Event} */ event) => sending && event.preventDefault();
  return h("dialog", { id: "steer", "aria-labelledby": "steer-title", ref: showOnce, onClose, onCancel }, h("form", { onSubmit },
    h("h1", { id: "steer-title" }, action.title),
    element("div", "effects", action.effects.map((text) => element("p", "", text))),
    element("label", "", "Your name", h("input", { id: "by", required: true, pattern: ".*\\S.*", maxLength: 200, autocomplete: "username", readOnly: Boolean(over) })),
    element("label", "", "Note, for the history", h("input", { id: "note", maxLength: 500, autocomplete: "off", readOnly: Boolean(over) })),
    h("div", { role: "status" },
      said && element("p", `verdict ${said.tone}`, element("b", "", `${said.lead} `), prose(sentence(said.text.replace(/^\w+ event [\d.]+ \(.*?\): /, "")), app.overview.value?.at ?? ""))),
    element("div", "buttons",
      button({ key: verdict?.lead ?? "", class: "control", disabled: sending, ref: verdict ? focusOnce : undefined }, close, over ? "Close" : "Cancel"),
      !over && h("button", { key: "send", class: `control solid ${action.tone ?? ""}`, disabled: sending || Boolean(obstacle) },
        sending ? "Waiting for the engine…" : verdict ? `${action.label} anyway` : action.label))));
}
