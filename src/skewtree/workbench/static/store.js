// What the page knows, and its talk with the server.

export const store = { project: null, tree: null, offers: null, problem: null, waiting: 0 };

let painter = () => {};
let scheduled = false;

export function paintWith(paint) {
  painter = paint;
}

export function draw() {
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(() => {
    scheduled = false;
    painter();
  });
}

/** A refusal is thrown as `{text, fixes, stale}`. */
export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    awaitServer();
    throw { text: "The workbench does not answer. If it has stopped, start it again with “skewtree workbench”; your work is kept.", offline: true };
  });
  if (response.headers.has("X-Problem")) throw await response.json();
  if (!response.ok) throw { text: await response.text() };
  return response;
}

let awaiting = false;

/** Once the server answers again, whatever failed without it is asked anew. */
async function awaitServer() {
  if (awaiting) return;
  awaiting = true;
  do await new Promise((resume) => setTimeout(resume, 1000));
  while (!(await fetch("icon.svg").then(({ ok }) => ok, () => false)));
  awaiting = false;
  if (!store.offers.methods.length) return location.reload();
  if (store.problem?.offline) store.problem = null;
  answers.clear();
  refresh();
}

export async function ask(action, fields = {}) {
  return (await request(`api/${action}`, { method: "POST", body: JSON.stringify(fields) })).json();
}

export function complain(problem) {
  if (problem instanceof Error) throw problem;
  store.problem = problem;
  if (problem.stale) refresh();
  draw();
}

let queue = Promise.resolve();
let confirmed = { project: null, tree: null };

/** Changes go one at a time, and the page shows the server's state once none is on its way.
    `send` gets the state that the changes before it left, and may give up by returning null. */
function inTurn(send) {
  store.waiting += 1;
  draw();
  const turn = queue.then(async () => {
    try {
      const state = await send(confirmed);
      confirmed = state ?? confirmed;
      return state !== null;
    } catch (problem) {
      complain(problem);
      return false;
    } finally {
      store.waiting -= 1;
      if (!store.waiting) adopt(confirmed);
      draw();
    }
  });
  queue = turn.catch(() => {});
  return turn;
}

export const idle = () => queue;

function adopt({ project, tree }) {
  if (tree?.revision !== store.tree?.revision || project?.key !== store.project?.key) answers.clear();
  Object.assign(store, { project: project && { ...project }, tree });
}

/** A complaint about something typed stays until that is put right, since it was not taken. */
export function clearProblem() {
  if (!store.problem?.typed) store.problem = null;
}

export function refresh() {
  return inTurn(() => ask("state"));
}

/** `fields` may be a function of the state when the change's turn comes. */
export function change(action, fields) {
  clearProblem();
  return inTurn((state) => ask(action, typeof fields === "function" ? fields(state) : fields));
}

/** `names` is the file that describes a C4.5 table. */
export async function upload(purpose, file, names = null, query = {}) {
  const described = names && { names: (await upload("names", names)).ticket };
  const address = `upload/${purpose}?${new URLSearchParams({ name: file?.name ?? "", ...described, ...query })}`;
  return (await request(address, { method: "PUT", body: file })).json();
}

export function open(purpose, file, names, query) {
  store.problem = null;
  return inTurn(() => upload(purpose, file, names, query));
}

const isMapping = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

/** A JSON merge patch, applied. Its nulls remove a value, or else are `kept` to join two patches. */
export function merged(old, changes, kept = false) {
  if (!isMapping(changes)) return changes;
  const entries = new Map(Object.entries(isMapping(old) ? old : {}));
  for (const [name, each] of Object.entries(changes)) {
    if (each === null && !kept) entries.delete(name);
    else entries.set(name, merged(entries.get(name), each, kept));
  }
  return Object.fromEntries(entries);
}

/** Only what changed is sent. A refusal holds the changes, so that its fixes are added to them. */
export function setUp(changes) {
  const { key, setup } = store.project;
  store.project.setup = merged(setup, changes);
  clearProblem();
  return inTurn(() => ask("set_up", { key, changes, target: setup.target ?? null }).catch((problem) => {
    throw Object.assign(problem, { refused: changes, key });
  }));
}

/** An edit of a node is for the tree that was on screen. The others are for the model as it is by then. */
export function edit(action, node = null, given = {}) {
  const [seen, { key }] = [store.tree, store.project];
  const steps = action === "undo" || action === "redo";
  clearProblem();
  clickEdited = !steps;
  return inTurn(({ project, tree }) => {
    if (project?.key !== key || tree?.number !== seen.number) return null;
    const applies = steps ? tree[`can_${action}`] : tree.form === "card" || tree.revision === seen.revision;
    return applies ? ask("edit", { revision: tree.revision, action, node, arguments: given }) : null;
  });
}

// An edit puts other buttons under the pointer, which the rest of a double click must not press.
let clickEdited = false;
addEventListener("click", (event) => {
  if (event.detail > 1 && (clickEdited || document.querySelector("#question"))) {
    event.stopPropagation();
    event.preventDefault();
  } else if (event.detail) clickEdited = false;
}, true);

/** Gives a part of the page its own state for each project, or for whatever else `scope` names. */
export function keptApart(first, scope = () => store.project.key) {
  const states = new Map();
  return () => {
    if (!states.has(scope())) states.set(scope(), first());
    return states.get(scope());
  };
}

export const treeScope = () => `${store.project.key}/${store.tree.number}`;

const answers = new Map();

/** `{value}` or `{problem}` once the server has answered, and until then `{}`. */
export function known(action, fields = {}) {
  const key = JSON.stringify([action, fields]);
  if (!answers.has(key)) {
    if (store.waiting) return {};
    const answer = {};
    answers.set(key, answer);
    ask(action, fields)
      .then((value) => (answer.value = value))
      .catch((problem) => (problem.stale ? store.waiting || refresh() : (answer.problem = problem)))
      .finally(draw);
  }
  return answers.get(key);
}

export function aboutTree(action, fields) {
  return known(action, { revision: store.tree.revision, ...fields });
}

export function forgetAnswers() {
  answers.clear();
}

export function goTo(step) {
  location.hash = step;
}
