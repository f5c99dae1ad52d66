// Evaluates the expressions that this page's own server gives it, and sends back each outcome. See firefox.js.

export {};

/** @type {{ value?: unknown, error?: string }} */
let outcome = {};
for (;;) {
  const answer = await fetch("/remote", { method: "POST", body: JSON.stringify(outcome) });
  try {
    outcome = { value: await (0, eval)(await answer.text()) };
  } catch (error) {
    outcome = { error: String(error) };
  }
}
