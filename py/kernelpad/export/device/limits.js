/** @param {GPUAdapter | GPUDevice} owner */
export function limitsOf({ limits }) {
  /** @type {Record<string, number>} */
  const found = {};
  // They are getters on a prototype, which only `for in` sees.
  for (const name in limits) {
    const value = Reflect.get(limits, name);
    if (typeof value === "number") found[name] = value;
  }
  return found;
}
