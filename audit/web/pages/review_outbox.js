// Every change stays here, and in the browser's storage, until the server says that it is saved.
//
// A draft is one tab's unsaved `body` for a trace's `key`. Its `kind` is the route: pick, rating or label. Its `context`
// tells the server what it replaces. One that failed has a `fault`, and one that met a newer verdict has that as `newer`.

const RETRY_MS = 1500;
const WRITER = crypto.randomUUID();
const NO_ANSWER = "The server does not answer.";

export const drafts = [];
let outbox; // The review's `id`, and whom to tell.
let serial = 0;
let patience = 4000;
let sending = Promise.resolve();
let retry;

// Never throws. With no answer, the reply is `silent`.
export async function request(path, options) {
  try {
    const response = await fetch(path, options);
    return { ok: response.ok, ...(await response.json()) };
  } catch (error) {
    return { ok: false, silent: true, timedOut: error.name === "TimeoutError", error: NO_ANSWER };
  }
}

const prefix = () => `unsaved ${outbox.id} `;
const nameOf = (draft) => `${prefix()}${draft.key} ${draft.kind} ${draft.context.writer}`;
export const draftOf = (key, kind) => drafts.findLast((draft) => draft.key === key && draft.kind === kind);

// A tab that took up a draft when it loaded must leave the later versions of that draft alone.
function keep(draft, keeping = true) {
  if (JSON.parse(localStorage.getItem(nameOf(draft)))?.context.serial > draft.context.serial) return;
  const { key, kind, body, context, words } = draft;
  keeping ? localStorage.setItem(nameOf(draft), JSON.stringify({ key, kind, body, context, words })) : localStorage.removeItem(nameOf(draft));
}

export function discard(draft) {
  if (drafts.includes(draft)) drafts.splice(drafts.indexOf(draft), 1);
  keep(draft, false);
  outbox.onChange();
}

function renew(draft, context) {
  serial = Math.max(serial, draft.context.serial) + 1;
  Object.assign(draft.context, context, { serial });
  keep(draft);
  outbox.onChange();
  return flush();
}

export function overwrite(draft) {
  const seen = draft.newer;
  delete draft.newer;
  delete draft.fault;
  renew(draft, { seen });
}

// Resolves to whether it is saved. If it is not, it is tried again until it is. `words` say it to the reviewer.
export async function submit({ key, kind, body, words }, context) {
  let draft = draftOf(key, kind);
  if (!draft) drafts.push((draft = { key, kind, context: { review: outbox.id, writer: WRITER, serial: 0, ...context } }));
  await renew(Object.assign(draft, { body, words }));
  return Boolean(draft.saved);
}

async function send(draft) {
  const { key, kind, body, context } = draft;
  const sent = context.serial;
  const options = { method: "POST", body: JSON.stringify({ ...body, context }), signal: AbortSignal.timeout(patience) };
  const reply = await request(`traces/${key}/${kind}`, options);
  // A server that is only slow must get to answer in the end.
  if (reply.timedOut) patience = Math.min(2 * patience, 30000);
  if (!drafts.includes(draft)) return;
  draft.tried = sent;
  Object.assign(draft, { fault: reply.error, silent: reply.silent }, "newer" in reply && { newer: reply.newer });
  draft.saved = reply.ok && sent === context.serial;
  if (draft.saved || reply.lapsed) discard(draft);
  else if (reply.ok) keep(Object.assign(draft, { context: { ...context, seen: kind === "pick" ? null : body } }));
  outbox.onReply(draft, body, reply);
  outbox.onChange();
}

// One at a time, so that the last rating given is the last one saved. Changes made meanwhile go out as one.
function flush() {
  const waiting = () => drafts.filter((draft) => !("newer" in draft));
  const sendAll = async () => {
    clearTimeout(retry);
    for (let draft; (draft = waiting().find((each) => each.tried !== each.context.serial)); ) await send(draft);
    if (waiting().length) retry = setTimeout(resend, RETRY_MS);
  };
  return (sending = sending.then(sendAll));
}

// Also takes up what an earlier visit, or another tab, has left unsaved.
export function resend() {
  const known = drafts.map(nameOf);
  for (const [name, text] of Object.entries(localStorage))
    if (name.startsWith(prefix()) && !known.includes(name)) drafts.push(JSON.parse(text));
  drafts.forEach((draft) => delete draft.tried);
  outbox.onChange();
  return flush();
}

export function openOutbox(settings) {
  outbox = settings;
  window.onbeforeunload = (event) => void (drafts.length && event.preventDefault());
  return resend();
}
