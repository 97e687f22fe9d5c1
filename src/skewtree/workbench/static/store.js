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
    throw { text: "The workbench has stopped. Start it again with “skewtree workbench”; your work is kept." };
  });
  if (response.headers.has("X-Problem")) throw await response.json();
  if (!response.ok) throw { text: await response.text() };
  return response;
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

/** Changes go one at a time, and the page shows the server's state once none is on its way. */
function inTurn(send) {
  store.waiting += 1;
  draw();
  const turn = queue.then(async () => {
    try {
      confirmed = await send();
      return true;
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

function adopt({ project, tree }) {
  if (tree?.revision !== store.tree?.revision || project?.key !== store.project?.key) answers.clear();
  Object.assign(store, { project: project && { ...project }, tree });
}

export function refresh() {
  return inTurn(() => ask("state"));
}

export function change(action, fields) {
  store.problem = null;
  return inTurn(() => ask(action, fields));
}

export function upload(purpose, file, query = {}) {
  const address = `upload/${purpose}?${new URLSearchParams({ name: file.name, ...query })}`;
  return request(address, { method: "PUT", body: file }).then((response) => response.json());
}

export function open(purpose, file, names) {
  store.problem = null;
  return inTurn(async () => {
    if (names) await upload("names", names);
    return upload(purpose, file);
  });
}

export function setUp(changes) {
  store.project.setup = { ...store.project.setup, ...changes };
  return change("set_up", { key: store.project.key, changes });
}

/** Each edit names the tree that it was meant for, so a double click cannot hit another node. */
export function edit(action, node = null, given = {}) {
  if (store.waiting) return Promise.resolve(false);
  return change("edit", { revision: store.tree.revision, action, node, arguments: given });
}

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
