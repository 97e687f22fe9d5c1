// Sending a file for the open tree to work on, and taking a file away.

import { complain, draw, keptApart, request, store, treeScope, upload } from "./store.js";

/** The names of the downloads that are being made. */
export const making = new Set();

/** State that belongs to the tree as it stands, such as its scores of a file. */
export const onThisTree = (first) => keptApart(first, () => `${treeScope()}/${store.tree.revision}`);

export async function download(name, savedAs, query) {
  making.add(name);
  draw();
  try {
    const response = await request(`download/${name}?${new URLSearchParams({ revision: store.tree.revision, ...query })}`);
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download: savedAs });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch (problem) {
    complain(problem);
  }
  making.delete(name);
  draw();
}

/** Gives `{given}`, which later gains a `result` or a `problem`. Without a file, the open table is used. */
export function useOn(purpose, given, options) {
  const { file, names, reading } = given;
  const attempt = { given };
  upload(purpose, file, names, { revision: store.tree.revision, reading: JSON.stringify(reading), ...options, ...(!file && { own: true }) })
    .then((result) => (attempt.result = result))
    .catch((problem) => (problem.stale ? complain(problem) : (attempt.problem = problem)))
    .finally(draw);
  draw();
  return attempt;
}
