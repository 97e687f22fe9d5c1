// Numbers as people type them, with a decimal point or a decimal comma.

const MARK = (0.5).toLocaleString(navigator.language).includes(",") ? "," : ".";
const NUMBER = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i;
const THOUSANDS = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/;

/** `{number}`, or else perhaps a `doubt`. Either mark is decimal, unless it could set off thousands. */
export function numberIn(typed) {
  const text = typed.replace("−", "-");
  const number = Number(text.replace(",", "."));
  if (!NUMBER.test(text) || !Number.isFinite(number)) return {};
  if (!THOUSANDS.test(text) || text.includes(MARK)) return { number };
  return { doubt: `It could mean ${text.replace(/[.,]/, "")} or ${typedForm(number)}. Type one of those.` };
}

export const typedForm = (number) => (number == null ? "" : String(number).replace(".", MARK));
