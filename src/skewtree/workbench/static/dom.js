// Pages are described with `h` and brought up to date by `patch`. Text only ever becomes a text
// node or an attribute's value, so nothing in a table can turn into markup.

const SVG = new Set(["svg", "path", "rect", "g", "line", "circle", "text", "title"]);
const LIVE = new Set(["value", "checked"]);

/** `h("button.primary", {onclick}, "Fit")`. Children that are false, null or "" are left out. */
export function h(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const described = rest[0]?.constructor === Object && !rest[0].tag;
  const props = described ? { ...rest.shift() } : {};
  const names = [...classes, ...[props.class ?? []].flat()].filter(Boolean);
  if (names.length) props.class = names.join(" ");
  else delete props.class;
  return { tag, props, children: rest };
}

export function patch(parent, children) {
  const wanted = [children].flat(Infinity);
  const old = new Map([...parent.childNodes].map((node) => [node.identity, node]));
  const nodes = [];
  wanted.forEach((child, place) => {
    if (child === false || child == null || child === "") return;
    const identity = `${child.tag}:${child.props?.key ?? child.props?.id ?? `#${place}`}`;
    const node = old.get(identity) ?? create(child.tag);
    old.delete(identity);
    node.identity = identity;
    if (child.tag) update(node, child);
    else if (node.data !== String(child)) node.data = child;
    nodes.push(node);
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create(tag) {
  if (!tag) return document.createTextNode("");
  return SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function update(node, { props, children }) {
  const before = node.described ?? {};
  node.described = props;
  patch(node, children);
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (LIVE.has(name)) {
      const typing = node === document.activeElement && node.matches("input[type=text]");
      if (!typing || value !== before[name]) node[name] = value ?? "";
    } else if (name.startsWith("on")) node[name] = value ?? null;
    else if (name === "style") {
      for (const rule of Object.keys({ ...before.style, ...value })) node.style.setProperty(rule, value?.[rule] ?? "");
    } else if (name === "key" || value === before[name]) continue;
    else if (value == null || (value === false && !name.startsWith("aria-"))) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
}
